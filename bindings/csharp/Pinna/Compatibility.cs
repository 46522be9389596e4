// .NET Standard lacks these two types, which the compilers look up by name.

namespace System.Runtime.CompilerServices
{
    internal static class IsExternalInit
    {
    }
}

namespace Pinna
{
    /// <summary>Makes IL2CPP and Mono's AOT compiler emit a native entry point for a static method.</summary>
    [System.AttributeUsage(System.AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : System.Attribute
    {
        public MonoPInvokeCallbackAttribute(System.Type delegateType) => DelegateType = delegateType;

        public System.Type DelegateType { get; }
    }
}
