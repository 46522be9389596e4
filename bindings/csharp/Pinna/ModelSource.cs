using System;
using System.IO;
using System.Runtime.InteropServices;
using static Pinna.Raw;

namespace Pinna
{
    /// <summary>Where a model is. A string converts into this, as the path of a model's folder or file.</summary>
    public sealed unsafe class ModelSource
    {
        private static readonly pinna_model_options_read ReadCallback = Read;
        private readonly string? path;
        private readonly Stream? stream;

        private ModelSource(string? path, Stream? stream) => (this.path, this.stream) = (path, stream);

        /// <summary>Takes the path of a Hugging Face folder, a ggml file or a packed model.</summary>
        public static implicit operator ModelSource(string path) => new(path, null);

        /// <summary>Takes a seekable stream of a packed model or a ggml file. It must stay open until the task ends.</summary>
        public static ModelSource FromStream(Stream stream) => new(null, stream);

        internal pinna_model_options ToRaw(ModelOptions? options, Utf8Strings strings, Mailbox mailbox)
        {
            pinna_model_options raw = (options ?? new()).ToRaw(strings);
            raw.path = strings.Text(path);
            if (stream == null) return raw;
            raw.data_size = (nuint)stream.Length;
            raw.read = Marshal.GetFunctionPointerForDelegate(ReadCallback);
            raw.user = mailbox.Lend(stream);
            return raw;
        }

        [MonoPInvokeCallback(typeof(pinna_model_options_read))]
        private static int Read(void* user, ulong offset, void* bytes, nuint count)
        {
            var mailbox = Mailbox.FromUser(user);
            try
            {
                var stream = (Stream)mailbox.Source!;
                stream.Position = (long)offset;
                for (var rest = new Span<byte>(bytes, checked((int)count)); !rest.IsEmpty;)
                {
                    int length = stream.Read(rest);
                    rest = length > 0 ? rest[length..] : throw new EndOfStreamException();
                }
                return 0;
            }
            catch (Exception failure)
            {
                mailbox.SourceFailure = failure;
                return 1;
            }
        }
    }
}
