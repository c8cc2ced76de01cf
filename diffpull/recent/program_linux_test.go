package recent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestOnlyPagesThatTheFileCanGiveBackAreUnmapped(t *testing.T) {
	var mappings string
	for i, m := range []struct {
		access, file    string
		anonymous, swap int
	}{
		{"r-xp", "/opt/my tools/berth", 0, 0},
		{"r--p", "/opt/my tools/berth", 4, 0},
		{"r--p", "/opt/my tools/berth", 0, 4},
		{"rw-p", "/opt/my tools/berth", 0, 0},
		{"r--s", "/state/berth.db-shm", 0, 0},
		{"---p", "", 0, 0},
	} {
		mappings += fmt.Sprintf("%x-%x %s 00000000 fe:00 12    %s\nRss: 8 kB\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd\n",
			(i+1)<<12, (i+2)<<12, m.access, m.file, m.anonymous, m.swap)
	}
	if got := unwritten(mappings, "/opt/my tools/berth"); !slices.Equal(got, []span{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
}

func TestUnmappingLowersWhatTheProgramHoldsOfFiles(t *testing.T) {
	held := func() (kB int) {
		summary, _ := os.ReadFile("/proc/self/smaps_rollup")
		var resident, anonymous int
		for line := range strings.Lines(string(summary)) {
			_, _ = fmt.Sscanf(line, "Rss: %d", &resident)
			_, _ = fmt.Sscanf(line, "Anonymous: %d", &anonymous)
		}
		return resident - anonymous
	}
	before := held()
	unmapProgram()
	if after := held(); after >= before {
		t.Errorf("it held %d kB, and now %d", before, after)
	}
}
