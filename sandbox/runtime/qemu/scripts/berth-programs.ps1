# Installs Git, and the Node.js beside this script.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
trap { [Console]::Out.WriteLine($_); exit 1 }
[Net.ServicePointManager]::SecurityProtocol = 'Tls12'

$release = Invoke-RestMethod https://api.github.com/repos/git-for-windows/git/releases/latest
$asset = $release.assets | Where-Object name -match '^Git-[\d.]+-64-bit\.exe$' | Select-Object -First 1
$installer = "$PSScriptRoot\git.exe"
Invoke-WebRequest -UseBasicParsing $asset.browser_download_url -OutFile $installer
if ((Get-AuthenticodeSignature $installer).Status -ne 'Valid') { throw 'the installer of Git has no valid signature' }
$status = (Start-Process -Wait -PassThru $installer '/VERYSILENT /NORESTART /SUPPRESSMSGBOXES /o:CRLFOption=CRLFCommitAsIs').ExitCode
if ($status) { throw "the installer of Git ended with $status" }

if (Test-Path "$PSScriptRoot\node.zip") {
	$node = New-Item -ItemType Directory -Force "$env:ProgramFiles\nodejs"
	tar -xf "$PSScriptRoot\node.zip" -C $node.FullName --strip-components 1
	if ($LASTEXITCODE) { throw 'cannot unpack Node.js' }
}
Remove-Item -Force $installer, "$PSScriptRoot\node.zip" -ErrorAction Ignore
