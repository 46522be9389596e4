using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Pinna.Tests
{
    /// <summary>Each public method is a case, which test_binding.py runs in a process of its own.</summary>
    public static class Cases
    {
        private static readonly string Tiny = Environment.GetEnvironmentVariable("PINNA_TEST_MODEL")!;
        private static readonly string Folder = Environment.GetEnvironmentVariable("PINNA_TEST_SPEECH")!;
        private static readonly string Book = Folder + "/librivox/sense_and_sensibility_01_austen_64kb-0880.wav";
        private static readonly string Card = Folder + "/cards/001.wav";
        private static readonly string[] Templates = { "{rank: 2..10} of {suit: clubs|hearts}" };
        private static readonly string[] Phrases = { "open the window" };
        private static readonly ModelOptions OnCpu = new() { Backend = Backend.Cpu, Precision = Precision.Fast };
        private static readonly TranscribeOptions English = new() { Language = "en", BeamSize = 1, WordTimes = true };

        public static async Task FileGivesTextWordsAndProgress()
        {
            var progress = new Recorder();
            File.Copy(Book, "größe 声.wav");
            Transcript result = await (await Load()).TranscribeAsync("größe 声.wav", English, progress);
            Check(result.Text.Contains("young man") && result.Language == "en");
            Check(string.Concat(result.Words.Select(word => word.Text)).Trim() == result.Text);
            Check(result.Words.Last().Start.TotalSeconds > 2 && result.Duration.TotalMilliseconds == 2990);
            Check(progress.Last > 0);
        }

        public static async Task ScriptIsAligned()
        {
            Model model = await Load();
            var english = new AlignOptions { Language = "en" };
            Transcript result = await model.AlignAsync(Book, "Purple volcanoes juggle.\nHe was not an ill-disposed young MAN!", english);
            Check(result.Segments.Single().Line == 2 && result.Unspoken.Single().Text == " Purple volcanoes juggle.");
            Word last = result.Words.Last();
            Check(string.Concat(last.Letters.Select(letter => letter.Text)) == "MAN" && last.Letters[0].Start.TotalSeconds > 2);
            Check((await Throws<PinnaException>(() => model.AlignAsync(Book, "Purple volcanoes juggle.", english))).Kind == ErrorKind.ScriptMismatch);
            Check((await Throws<PinnaException>(() => model.TranscribeAsync(Book, new() { AlignModel = model }))).Message.Contains("CTC head"));
        }

        public static async Task EnrolledVoiceGetsItsName()
        {
            using var engine = new Engine();
            Model model = await engine.LoadAsync(Tiny, OnCpu), encoder = await engine.LoadAsync("campplus_cn_common.bin", OnCpu);
            float[] voice = await encoder.EmbedAsync(Card);
            Check(voice.Length == 192 && (await encoder.DiarizeAsync(Card)).Single().Speaker == "0");
            var voices = new Dictionary<string, float[]> { ["Ada"] = voice };
            Transcript result = await model.TranscribeAsync(Card, new() { Language = "en", WordTimes = true, SpeakerModel = encoder, Voices = voices });
            Check(result.Segments[0].Speaker == "Ada" && result.Turns.Single().Speaker == "Ada");
            Check((await engine.BuildCuesAsync(result.Words)).Single().Speaker == "Ada");

            Audio stereo = Audio.FromSamples(Samples(Card).SelectMany(each => new[] { 0, each }).ToArray(), 16000, 2);
            Check((await model.TranscribeAsync(stereo, new() { Language = "en", SeparateChannels = true })).Segments.Single().Speaker == "1");
            Check((await model.TranscribeAsync(stereo.Channel(0), English)).Segments.Count == 0);
        }

        public static async Task WordsBecomeCues()
        {
            using var engine = new Engine();
            Word[] words = { new(TimeSpan.FromSeconds(1), TimeSpan.FromSeconds(1.5), " One, two and three, four and five.", 1) };
            Segment cue = (await engine.BuildCuesAsync(words, new CueOptions { LineLength = 20 })).Single();
            Check(cue.Text == " One, two and three,\nfour and five." && cue.End.TotalMilliseconds == 2700);
        }

        public static async Task SamplesGiveTextAndEncoderFrames()
        {
            Model model = await Load();
            Audio stereo = Audio.FromSamples(Samples(Book).SelectMany(each => new[] { each, each }).ToArray(), 16000, 2);
            Check((await model.TranscribeAsync(stereo, English)).Text == (await model.TranscribeAsync(Book, English)).Text);
            float[] frames = await model.EncodeAsync(Audio.FromSamples(Samples(Book).AsMemory(0, 32000), 16000));
            Check(frames.Length == 100 * model.Info.Width && frames.Any(value => Math.Abs(value) > 1));
            var first = new EncodeOptions { Layer = 0, FittedWindow = true };
            float[] inputs = await model.EncodeAsync(Audio.FromSamples(Samples(Book).AsMemory(0, 32000), 16000), first);
            Check(inputs.Length == frames.Length && !inputs.SequenceEqual(frames));
        }

        public static async Task PackedModelLoadsFromStreamOntoListedDevice()
        {
            using var engine = new Engine();
            await engine.PackAsync(Tiny, Precision.Fast, "tiny.pinna");
            Check((await engine.InspectAsync("tiny.pinna")).Name == "tiny");
            using FileStream file = File.OpenRead("tiny.pinna");
            Model model = await engine.LoadAsync(ModelSource.FromStream(file), OnCpu);
            Check((await engine.ListDevicesAsync()).Any(device => device.Name == model.Info.Device!.Name));
            Check((await model.TranscribeAsync(Book, English)).Text.Contains("young man"));
        }

        public static async Task GameLoopPollsWithoutAllocating()
        {
            using LiveStream stream = (await Load()).Listen(new StreamOptions(), English);
            var silence = new float[16];
            long before = 0;
            for (int frame = 0; frame < 1000; ++frame)
            {
                if (frame == 1) before = GC.GetAllocatedBytesForCurrentThread();
                stream.Poll();
                stream.Push(silence);
            }
            Check(GC.GetAllocatedBytesForCurrentThread() == before);

            Check(stream.Push(Samples(Book)) && stream.Push(default));
            stream.Finish();
            Check(!stream.Push(silence));
            string text = "";
            for (JobEvent? next = null; next is not JobEnded; next = stream.Poll())
            {
                if (next == null) Thread.Sleep(5);
                text += (next as Segment)?.Text;
            }
            Check(text.Contains("young man"));
        }

        public static async Task StreamWithCachesTakesItsChunkSize()
        {
            using var engine = new Engine();
            Model model = await engine.LoadAsync(Environment.GetEnvironmentVariable("PINNA_TEST_NEMOTRON")!, OnCpu);
            using LiveStream stream = model.Listen(new StreamOptions { Chunk = TimeSpan.FromSeconds(0.5) }, English);
            stream.Finish();
            string warnings = "";
            await foreach (JobEvent next in stream.ReadAllAsync())
            {
                if (next is JobWarning warning) warnings += warning.Text;
            }
            Check(warnings.Contains("takes 160 in place of 500"));
        }

        public static async Task CommandsHaveSlotsAndCanChange()
        {
            var options = new TranscribeOptions { Language = "en", Commands = Phrases };
            using LiveStream stream = (await Load()).Listen(new StreamOptions { Pause = TimeSpan.Zero }, options);
            stream.Push(Samples(Card));
            stream.EndUtterance();
            stream.Push(new float[160]);
            stream.SetCommands(Phrases, Templates);
            stream.Push(Samples(Card));
            stream.Finish();
            var commands = new List<Command>();
            await foreach (JobEvent next in stream.ReadAllAsync())
            {
                if (next is Command command) commands.Add(command);
            }
            Check(commands.Count == 2 && commands[0] is { Index: null, Heard: not "" });
            Check(commands[1] is { Index: 1, ListNumber: 1 });
            Check(commands[1].Slots["rank"].Number == 10 && commands[1].Slots["suit"] == new Slot("clubs", null));
        }

        public static async Task TokenCancelsAndResultsSoFarStay()
        {
            Model model = await Load();
            using Transcription job = model.StartTranscription(Endless(), English);
            using var cancellation = new CancellationTokenSource();
            await Throws<OperationCanceledException>(async () =>
            {
                await foreach (JobEvent next in job.ReadAllAsync(cancellation.Token))
                {
                    if (next is Segment) cancellation.Cancel();
                }
            });
            Check(job.SoFar().Text.Contains("young man"));

            using var soon = new CancellationTokenSource(100);
            Task task = model.TranscribeAsync(Endless(), English, cancellation: soon.Token);
            await Throws<OperationCanceledException>(() => task);
            Check(task.IsCanceled);
        }

        public static async Task FailuresAreExceptionsThatNameTheirCause()
        {
            Model model = await Load();
            PinnaException error = await Throws<PinnaException>(() => model.TranscribeAsync("absent.wav"));
            Check(error.Kind == ErrorKind.File && error.Message.Contains("absent.wav"));
            error = await Throws<PinnaException>(() => new Engine().LoadAsync(Book));
            Check(error.Kind == ErrorKind.ModelFormat);

            var cause = new IOException("the disk is gone");
            error = await Throws<PinnaException>(() => model.TranscribeAsync(Audio.FromReader(_ => throw cause, 16000)));
            Check(error.InnerException == cause);
            await Throws<ArgumentException>(() => model.TranscribeAsync(Book, new TranscribeOptions { Prompt = "a\0b" }));
            var blank = new TranscribeOptions { CommandTemplates = Templates.Prepend(" ").ToArray() };
            await Throws<ArgumentException>(() => model.TranscribeAsync(Book, blank));
            model.Dispose();
            await Throws<ObjectDisposedException>(() => model.TranscribeAsync(Book));
        }

        public static async Task ObjectsCanBeDisposedInAnyOrderInMidJob()
        {
            for (int order = 0; order < 8; ++order)
            {
                var engine = new Engine();
                Model model = await engine.LoadAsync(Tiny, OnCpu);
                Task task = model.TranscribeAsync(Endless(), English);
                LiveStream stream = model.Listen(new StreamOptions(), English);
                stream.Push(Samples(Card));
                IDisposable[] objects = { engine, model, stream, model.StartTranscription(Endless(), English) };
                await Task.Delay(order * 20);
                for (int index = 0; index < 8; ++index) objects[(order + index * (order < 4 ? 1 : 3)) % 4].Dispose();
                await Throws<OperationCanceledException>(() => task);
                Check(!stream.Push(Samples(Card)));
            }
        }

        public static async Task CollectorSparesTasksAndFreesTheRest()
        {
            // Mono scans stacks conservatively, so a stale word may keep a model or two alive.
            var started = new List<(Task<Transcript> Task, WeakReference Model)>();
            while (started.Count < 4) started.Add(await Task.Run(StartAndForget));
            for (int round = 0; round < 3000 && started.All(each => each.Model.IsAlive); ++round)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
                await Task.Delay(20);
            }
            Check(started.Any(each => !each.Model.IsAlive));
            foreach ((Task<Transcript> task, _) in started) Check((await task).Text.Contains("young man"));
        }

        public static async Task ProcessExitsInMidJob()
        {
            Transcription job = (await Load()).StartTranscription(Endless(), English);
            Check(await job.ReadAllAsync().GetAsyncEnumerator().MoveNextAsync());
        }

        private static Task Main(string[] arguments) => (Task)typeof(Cases).GetMethod(arguments[0])!.Invoke(null, null)!;

        private static Task<Model> Load() => new Engine().LoadAsync(Tiny, OnCpu);

        private static async Task<(Task<Transcript>, WeakReference)> StartAndForget()
        {
            Model model = await Load();
            model.Listen(new StreamOptions(), English);
            return (model.TranscribeAsync(Book, English), new WeakReference(model));
        }

        private static float[] Samples(string wav) =>
            MemoryMarshal.Cast<byte, short>(File.ReadAllBytes(wav).AsSpan(44)).ToArray().Select(each => each / 32768f).ToArray();

        private static Audio Endless()
        {
            float[] book = Samples(Book);
            long position = 0;
            return Audio.FromReader(samples =>
            {
                foreach (ref float sample in samples) sample = book[position++ % book.Length];
                return samples.Length;
            }, 16000);
        }

        private static void Check(bool isTrue, [CallerLineNumber] int line = 0)
        {
            if (!isTrue) throw new InvalidOperationException($"the check on line {line} failed");
        }

        private static async Task<T> Throws<T>(Func<Task> action) where T : Exception
        {
            try
            {
                await action();
            }
            catch (T expected)
            {
                return expected;
            }
            throw new InvalidOperationException($"no {typeof(T).Name} was thrown");
        }

        private sealed class Recorder : IProgress<float>
        {
            public float Last { get; private set; }
            public void Report(float value) => Last = value;
        }
    }
}
