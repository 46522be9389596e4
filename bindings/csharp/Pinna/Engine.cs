using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>Owns models and the threads that run them. Any thread may use it, and most apps need only one.</summary>
    public sealed class Engine : IDisposable
    {
        private readonly Dispatcher dispatcher;

        /// <summary>Creates an engine. This is quick, because GPU drivers start only when a job needs them.</summary>
        public unsafe Engine(EngineOptions? options = null)
        {
            using var strings = new Utf8Strings();
            pinna_engine_options raw = (options ?? new()).ToRaw(strings);
            EngineHandle handle = pinna_engine_create(&raw);
            if (handle.IsInvalid)
            {
                throw new ArgumentException("an engine has 0 to 1024 threads, and a time slice of 0 to 10 s");
            }
            dispatcher = new Dispatcher(handle);
        }

        /// <summary>The version of the native library, as "MAJOR.MINOR.PATCH".</summary>
        public static unsafe string Version => EventCopier.Text(pinna_version());

        /// <summary>Lists the machine's devices, and the back ends that cannot run.</summary>
        public async Task<IReadOnlyList<Device>> ListDevicesAsync(CancellationToken cancellation = default)
        {
            var job = new Job(dispatcher, new Mailbox(), _ => pinna_list_devices(dispatcher.Engine));
            return (await job.RunAsync(null, cancellation).ConfigureAwait(false)).Devices;
        }

        /// <summary>Loads a model onto the best device, or onto the one that the options name.</summary>
        public async Task<Model> LoadAsync(ModelSource source, ModelOptions? options = null,
            IProgress<float>? progress = null, CancellationToken cancellation = default)
        {
            (Job job, ChildHandle handle) = StartLoad(source, options);
            try
            {
                Summary summary = await job.RunAsync(progress, cancellation).ConfigureAwait(false);
                string[] warnings = job.Mailbox.History().OfType<JobWarning>().Select(each => each.Text).ToArray();
                return new Model(dispatcher, handle, summary.ModelInfo!, warnings);
            }
            catch
            {
                handle.Dispose();
                throw;
            }
        }

        /// <summary>Describes a model without loading its weights.</summary>
        public async Task<ModelInfo> InspectAsync(ModelSource source, ModelOptions? options = null,
            CancellationToken cancellation = default) =>
            (await StartInspection(source, options).RunAsync(null, cancellation).ConfigureAwait(false)).ModelInfo!;

        /// <summary>Writes a model as one file, for an app to ship. The precision says how narrow its weights may be.</summary>
        public unsafe Task PackAsync(ModelSource source, Precision precision, string path,
            IProgress<float>? progress = null, CancellationToken cancellation = default)
        {
            var mailbox = new Mailbox();
            return new Job(dispatcher, mailbox, strings =>
            {
                pinna_model_options raw = source.ToRaw(new ModelOptions { Precision = precision }, strings, mailbox);
                return pinna_model_pack(dispatcher.Engine, &raw, strings.Text(path));
            }).RunAsync(progress, cancellation);
        }

        /// <summary>Groups timed words into subtitle cues, whose texts have a line feed where a line breaks.</summary>
        public async Task<IReadOnlyList<Segment>> BuildCuesAsync(IEnumerable<Word> words, CueOptions? options = null,
            CancellationToken cancellation = default)
        {
            Job job = StartCues(words.ToArray(), options ?? new());
            await job.RunAsync(null, cancellation).ConfigureAwait(false);
            return job.Mailbox.History().OfType<Segment>().ToArray();
        }

        /// <summary>Cancels every job, waits for them to end, and frees the models.</summary>
        public void Dispose() => dispatcher.Dispose();

        private unsafe (Job, ChildHandle) StartLoad(ModelSource source, ModelOptions? options)
        {
            var mailbox = new Mailbox();
            ChildHandle? handle = null;
            var job = new Job(dispatcher, mailbox, strings =>
            {
                pinna_model_options raw = source.ToRaw(options, strings, mailbox);
                ulong model = 0;
                ulong started = pinna_model_load(dispatcher.Engine, &raw, &model);
                handle = new ChildHandle(dispatcher.Engine, model, pinna_model_unload);
                return started;
            });
            return (job, handle!);
        }

        private unsafe Job StartCues(Word[] words, CueOptions options) => new(dispatcher, new Mailbox(), strings =>
        {
            pinna_word[] items = Array.ConvertAll(words, word => new pinna_word
            {
                text = strings.Text(word.Text),
                from_ms = (long)Math.Round(word.Start.TotalMilliseconds),
                to_ms = (long)Math.Round(word.End.TotalMilliseconds),
                probability = word.Probability,
                speaker = strings.Text(word.Speaker),
                unspoken = word.IsUnspoken ? 1 : 0,
            });
            pinna_cue_options raw = options.ToRaw();
            fixed (pinna_word* first = items)
            {
                var array = new pinna_array { items = first, count = (nuint)items.Length, stride = (nuint)sizeof(pinna_word) };
                return pinna_build_cues(dispatcher.Engine, &array, &raw);
            }
        });

        private unsafe Job StartInspection(ModelSource source, ModelOptions? options)
        {
            var mailbox = new Mailbox();
            return new Job(dispatcher, mailbox, strings =>
            {
                pinna_model_options raw = source.ToRaw(options, strings, mailbox);
                return pinna_model_inspect(dispatcher.Engine, &raw);
            });
        }
    }
}
