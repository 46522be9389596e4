// These declarations stand in for Unity's, so that its component is at least compiled.
using System;

namespace UnityEngine
{
    public class Object
    {
        public static void Destroy(Object target) => throw new NotSupportedException();
    }

    public class MonoBehaviour : Object { }

    [AttributeUsage(AttributeTargets.Field)]
    public sealed class TooltipAttribute : Attribute
    {
        public TooltipAttribute(string tooltip) { }
    }

    public sealed class AudioClip : Object
    {
        public int samples, channels, frequency;
        public bool GetData(float[] data, int offsetSamples) => throw new NotSupportedException();
    }

    public static class Application
    {
        public static string streamingAssetsPath => throw new NotSupportedException();
        public static string temporaryCachePath => throw new NotSupportedException();
    }

    public static class Microphone
    {
        public static AudioClip? Start(string? device, bool loop, int seconds, int rate) => throw new NotSupportedException();
        public static int GetPosition(string? device) => throw new NotSupportedException();
        public static void End(string? device) => throw new NotSupportedException();
    }

    public static class Debug
    {
        public static void LogWarning(object message, Object context) => throw new NotSupportedException();
        public static void LogError(object message, Object context) => throw new NotSupportedException();
    }
}

namespace UnityEngine.Events
{
    public class UnityEvent<T>
    {
        public void Invoke(T argument) => throw new NotSupportedException();
    }
}
