
# A lasting shell is an interactive PowerShell, because only that survives an interrupt or an error. It asks
# PSConsoleHostReadLine for each command, which here reports the last one's status and reads the next from the guest.
$global:BerthShell = @{ Client = New-Object Net.Sockets.TcpClient '127.0.0.1', $env:BERTH_SHELL_PORT }
$BerthShell.Client.NoDelay = $true
$BerthShell.Reader = New-Object IO.StreamReader $BerthShell.Client.GetStream()
$BerthShell.Writer = New-Object IO.StreamWriter $BerthShell.Client.GetStream()
$BerthShell.Writer.AutoFlush = $true
$BerthShell.Writer.Write($env:BERTH_SHELL_TOKEN)
$BerthShell.LastError = $null
$env:BERTH_SHELL_SCRIPT = $env:BERTH_SHELL_PORT = $env:BERTH_SHELL_TOKEN = $null

# An empty prompt would be replaced by the default one.
function global:prompt { "$([char]27)[0m" }

function global:PSConsoleHostReadLine {
    $succeeded = $?
    Microsoft.PowerShell.Core\Set-StrictMode -Off
    $shell = $global:BerthShell
    $status = 1
    if ($succeeded) {
        $status = 0
    } elseif ($global:LASTEXITCODE -and [object]::ReferenceEquals($global:Error[0], $shell.LastError)) {
        $status = $global:LASTEXITCODE
    }
    # Keys that the command left unread are not for the next one.
    if (-not [Console]::IsInputRedirected) { $Host.UI.RawUI.FlushInputBuffer() }
    $line = $null
    try {
        $shell.Writer.WriteLine([string]$status)
        $line = $shell.Reader.ReadLine()
    } catch {}
    if ($null -eq $line) { return 'exit' }
    $shell.Command = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($line))
    $shell.LastError = $global:Error[0]
    $mistakes = $null
    [void][Management.Automation.Language.Parser]::ParseInput($shell.Command, [ref]$null, [ref]$mistakes)
    $shell.Writer.WriteLine('begun')
    # For a command that is left open, PowerShell would ask for the rest.
    if ($mistakes) { return 'Invoke-Expression $BerthShell.Command' }
    $shell.Command
}
