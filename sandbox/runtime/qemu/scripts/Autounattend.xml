{{define "build"}}processorArchitecture="amd64" publicKeyToken="31bf3856ad364e35" language="neutral" versionScope="nonSxS"{{end -}}
{{define "locale"}}
      <InputLocale>0409:00000409</InputLocale>
      <SystemLocale>{{.Language}}</SystemLocale>
      <UILanguage>{{.Language}}</UILanguage>
      <UserLocale>{{.Language}}</UserLocale>
{{- end -}}
{{define "password"}}<Password><Value>{{.Password}}</Value><PlainText>true</PlainText></Password>{{end -}}
<?xml version="1.0" encoding="utf-8"?>
<unattend xmlns="urn:schemas-microsoft-com:unattend" xmlns:wcm="http://schemas.microsoft.com/WMIConfig/2002/State">
  <settings pass="windowsPE">
    <component name="Microsoft-Windows-International-Core-WinPE" {{template "build"}}>
      <SetupUILanguage><UILanguage>{{.Language}}</UILanguage></SetupUILanguage>{{template "locale" .}}
    </component>
    <component name="Microsoft-Windows-Setup" {{template "build"}}>
      <!-- The machine has a BIOS and no TPM, which the Setup of Windows 11 would refuse. -->
      <RunSynchronous>
        <RunSynchronousCommand wcm:action="add">
          <Order>1</Order>
          <Path>cmd /c for %c in (TPM SecureBoot RAM CPU) do reg add HKLM\SYSTEM\Setup\LabConfig /v Bypass%cCheck /t REG_DWORD /d 1 /f</Path>
        </RunSynchronousCommand>
      </RunSynchronous>
      <DiskConfiguration>
        <Disk wcm:action="add">
          <DiskID>0</DiskID>
          <WillWipeDisk>true</WillWipeDisk>
          <CreatePartitions>
            <CreatePartition wcm:action="add"><Order>1</Order><Type>Primary</Type><Extend>true</Extend></CreatePartition>
          </CreatePartitions>
          <ModifyPartitions>
            <ModifyPartition wcm:action="add">
              <Order>1</Order><PartitionID>1</PartitionID><Active>true</Active><Format>NTFS</Format><Letter>C</Letter>
            </ModifyPartition>
          </ModifyPartitions>
        </Disk>
      </DiskConfiguration>
      <ImageInstall>
        <OSImage>
          <InstallFrom><MetaData wcm:action="add"><Key>{{.EditionKey}}</Key><Value>{{html .Edition}}</Value></MetaData></InstallFrom>
          <InstallTo><DiskID>0</DiskID><PartitionID>1</PartitionID></InstallTo>
        </OSImage>
      </ImageInstall>
      <UserData>
        <AcceptEula>true</AcceptEula>
        <ProductKey><Key>{{.ProductKey}}</Key><WillShowUI>OnError</WillShowUI></ProductKey>
      </UserData>
    </component>
  </settings>
  <settings pass="specialize">
    <component name="Microsoft-Windows-Shell-Setup" {{template "build"}}>
      <ComputerName>berth</ComputerName>
      <TimeZone>UTC</TimeZone>
    </component>
  </settings>
  <settings pass="oobeSystem">
    <component name="Microsoft-Windows-International-Core" {{template "build"}}>{{template "locale" .}}
    </component>
    <component name="Microsoft-Windows-Shell-Setup" {{template "build"}}>
      <OOBE>
        <HideEULAPage>true</HideEULAPage>
        <HideOEMRegistrationScreen>true</HideOEMRegistrationScreen>
        <HideOnlineAccountScreens>true</HideOnlineAccountScreens>
        <HideWirelessSetupInOOBE>true</HideWirelessSetupInOOBE>
        <ProtectYourPC>3</ProtectYourPC>
      </OOBE>
      <UserAccounts>
        <AdministratorPassword><Value>{{.Password}}</Value><PlainText>true</PlainText></AdministratorPassword>
        <LocalAccounts>
          <LocalAccount wcm:action="add"><Name>{{.User}}</Name><Group>Administrators</Group>{{template "password" .}}</LocalAccount>
        </LocalAccounts>
      </UserAccounts>
      <AutoLogon><Enabled>true</Enabled><LogonCount>9999999</LogonCount><Username>{{.User}}</Username>{{template "password" .}}</AutoLogon>
      <FirstLogonCommands>
        <SynchronousCommand wcm:action="add">
          <Order>1</Order>
          <CommandLine>cmd /c for %d in (D E F G) do if exist %d:\berth-first-logon.ps1 powershell -NoProfile -ExecutionPolicy Bypass -File %d:\berth-first-logon.ps1</CommandLine>
        </SynchronousCommand>
      </FirstLogonCommands>
    </component>
  </settings>
</unattend>
