<?xml version="1.0"?>
<!-- No shortcut and no click inside a window goes through the window manager. It would take keys from the program
     under test, and a click that it holds up while it is busy arrives wherever the pointer is by then. -->
<openbox_config xmlns="http://openbox.org/3.4/rc">
  <desktops><number>1</number></desktops>
  <focus><followMouse>yes</followMouse><focusDelay>0</focusDelay><focusLast>yes</focusLast></focus>
  <theme><titleLayout>NLMC</titleLayout></theme>
  <keyboard/>
  <mouse>
    <context name="Titlebar">
      <mousebind button="Left" action="Press"><action name="Focus"/><action name="Raise"/></mousebind>
      <mousebind button="Left" action="Drag"><action name="Move"/></mousebind>
    </context>
    <context name="BLCorner BRCorner"><mousebind button="Left" action="Drag"><action name="Resize"/></mousebind></context>
    <context name="Maximize"><mousebind button="Left" action="Click"><action name="ToggleMaximize"/></mousebind></context>
    <context name="Close"><mousebind button="Left" action="Click"><action name="Close"/></mousebind></context>
    <context name="Root"><mousebind button="Left" action="Press"><action name="ShowMenu"><menu>client-list-combined-menu</menu></action></mousebind></context>
  </mouse>
</openbox_config>
