package diffpull

// OnWrite calls hook before each change to the disk. An error fails that change.
func (f *Folder) OnWrite(hook func() error) { f.beforeWrite = hook }
