#nullable enable
using System;
using System.IO;
using UnityEngine;
using UnityEngine.Events;

namespace Pinna.Unity
{
    /// <summary>Listens to a microphone while it is enabled. Its events come on the main thread.</summary>
    public sealed class PinnaMicrophone : MonoBehaviour
    {
        private const int SampleRate = 16000;
        private const int RingSeconds = 10;
        private const int BlocksPerSecond = 100;

        [Tooltip("A packed model's path, inside StreamingAssets.")]
        public string modelPath = "base.pinna";
        public Backend backend = Backend.Auto;
        [Tooltip("One of Microphone.devices, or empty for the default one.")]
        public string device = "";
        public string language = "en";
        [Tooltip("Commands to listen for in place of text, such as: walk {steps: 1..20} steps {way: north|south}")]
        public string[] commands = Array.Empty<string>();

        public UnityEvent<string> partialText = new();
        public UnityEvent<string> finalText = new();
        public UnityEvent<Command> commandMatched = new();
        public UnityEvent<string> failed = new();

        private Engine? engine;
        private AudioClip? ring;
        private float[] block = Array.Empty<float>();
        private int position;

        /// <summary>The stream, to change its commands or end an utterance. It is null until the model has loaded.</summary>
        public LiveStream? Stream { get; private set; }

        private string? DeviceName => device.Length > 0 ? device : null;

        private async void OnEnable()
        {
            var own = engine = new Engine(new EngineOptions { CacheFolder = Application.temporaryCachePath });
            try
            {
                var options = new ModelOptions { Backend = backend, Precision = Precision.Fast };
                Model model = await own.LoadAsync(Path.Combine(Application.streamingAssetsPath, modelPath), options);
                if (engine == own) Listen(model);
            }
            catch (Exception error) when (error is PinnaException or ArgumentException)
            {
                Fail(error.Message);
            }
            catch (OperationCanceledException)
            {
                // The component was disabled during the load.
            }
        }

        private void Update()
        {
            if (Stream == null) return;
            PushRecordedBlocks(Stream, ring!);
            // A handler may disable the component.
            while (Stream?.Poll() is JobEvent next) Raise(next);
        }

        private void OnDisable()
        {
            if (ring != null)
            {
                Microphone.End(DeviceName);
                Destroy(ring);
            }
            engine?.Dispose();
            (engine, Stream, ring) = (null, null, null);
        }

        private void Listen(Model model)
        {
            ring = Microphone.Start(DeviceName, true, RingSeconds, SampleRate);
            if (ring == null)
            {
                Fail("the microphone cannot be opened");
                return;
            }
            position = 0;
            block = new float[ring.frequency / BlocksPerSecond * ring.channels];
            Stream = model.Listen(
                new StreamOptions { SampleRate = ring.frequency, Channels = ring.channels },
                new TranscribeOptions { Language = language, CommandTemplates = commands });
        }

        private void PushRecordedBlocks(LiveStream stream, AudioClip clip)
        {
            int frames = block.Length / clip.channels;
            int unread = (Microphone.GetPosition(DeviceName) - position + clip.samples) % clip.samples;
            for (; unread >= frames; unread -= frames)
            {
                clip.GetData(block, position); // This wraps around the clip's end.
                stream.Push(block);
                position = (position + frames) % clip.samples;
            }
        }

        private void Raise(JobEvent next)
        {
            switch (next)
            {
                case Tentative tentative: partialText.Invoke(tentative.Text); break;
                case Segment segment: finalText.Invoke(segment.Text); break;
                case Command { Index: not null } command: commandMatched.Invoke(command); break;
                case JobWarning warning: Debug.LogWarning($"Pinna: {warning.Text}", this); break;
                case JobEnded { Error: PinnaException error }: Fail(error.Message); break;
            }
        }

        private void Fail(string cause)
        {
            Debug.LogError($"Pinna: {cause}", this);
            failed.Invoke(cause);
        }
    }
}
