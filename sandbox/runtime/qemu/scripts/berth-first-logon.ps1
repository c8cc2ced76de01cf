# Lets Berth in over SSH, with the key beside this script and in no other way.
$ErrorActionPreference = 'Stop'
trap { Write-Host $_; Read-Host 'The set-up for Berth failed'; exit 1 }

$setup = New-Item -ItemType Directory -Force "$env:ProgramData\Berth\setup"
Copy-Item "$PSScriptRoot\*" $setup -Exclude *.xml

net accounts /maxpwage:unlimited
powercfg /hibernate off
powercfg /change standby-timeout-ac 0
powercfg /change monitor-timeout-ac 0
# QEMU's clock is in UTC, and git and npm make long paths and symbolic links.
reg add HKLM\SYSTEM\CurrentControlSet\Control\TimeZoneInformation /v RealTimeIsUniversal /t REG_DWORD /d 1 /f
reg add HKLM\SYSTEM\CurrentControlSet\Control\FileSystem /v LongPathsEnabled /t REG_DWORD /d 1 /f
reg add HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\AppModelUnlock /v AllowDevelopmentWithoutDevLicense /t REG_DWORD /d 1 /f

# SSH sessions keep the PATH that the service started with, so it names the programs that come later.
$path = [Environment]::GetEnvironmentVariable('Path', 'Machine')
[Environment]::SetEnvironmentVariable('Path', "$path;$env:ProgramFiles\Git\cmd;$env:ProgramFiles\nodejs", 'Machine')

if (-not (Get-Service sshd -ErrorAction Ignore)) { Add-WindowsCapability -Online -Name OpenSSH.Server~~~~0.0.1.0 }
$ssh = New-Item -ItemType Directory -Force "$env:ProgramData\ssh"
Set-Content -Encoding Ascii "$ssh\sshd_config" 'AuthenticationMethods publickey', 'AuthorizedKeysFile __PROGRAMDATA__/ssh/administrators_authorized_keys'
Get-Content "$setup\key.pub" | Set-Content -Encoding Ascii "$ssh\administrators_authorized_keys"
# Only the administrators and the system, by ids that are the same in every language.
icacls $ssh /inheritance:r /grant '*S-1-5-32-544:(OI)(CI)F' /grant '*S-1-5-18:(OI)(CI)F' /grant '*S-1-5-11:RX'
New-NetFirewallRule -Name Berth -DisplayName 'SSH for Berth' -Protocol TCP -LocalPort 22 -Profile Any -Action Allow
Set-Service sshd -StartupType Automatic
Start-Service sshd
