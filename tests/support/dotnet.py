"""Builds C# projects with no package feed."""

import subprocess

from programs import PATIENCE_SECONDS, ROOT

BINDING = ROOT / "bindings/csharp"
DOTNET = ROOT / "scripts/dotnet"


def build(project, folder, *flags):
    """The results go in folder/bin/PROJECT/release."""
    command = [DOTNET, "build", project, "--configuration", "Release", "--artifacts-path", folder, *flags]
    settings = [f"-p:RestoreConfigFile={BINDING}/nuget.config", "--disable-build-servers"]
    subprocess.run([*command, *settings], check=True, timeout=PATIENCE_SECONDS)


def build_app(sources, reference, folder, *flags):
    """Returns the program that the texts in `sources` make. `reference` is the project's XML that names the binding."""
    for index, source in enumerate(sources):
        (folder / f"Source{index}.cs").write_text(source)
    (folder / "App.csproj").write_text(
        '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType><UseAppHost>false</UseAppHost>'
        f"<TargetFramework>net8.0</TargetFramework></PropertyGroup><ItemGroup>{reference}</ItemGroup></Project>"
    )
    build(folder / "App.csproj", folder / "out", *flags)
    return folder / "out/bin/App/release/App.dll"
