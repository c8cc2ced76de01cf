package desktop

import (
	"slices"
	"testing"

	"github.com/jezek/xgb/xproto"
)

func TestChordsBecomeKeysOfAUSKeyboard(t *testing.T) {
	for name, want := range map[string][]xproto.Keysym{
		"a": {'a'}, "A": {keyShift, 'a'}, `"`: {keyShift, '\''}, "|": {keyShift, '\\'}, "enter": {keyReturn},
		"ctrl+shift+plus": {0xffe3, keyShift, '='}, "é": nil, "日": nil, "！": nil,
	} {
		chord, _ := parseChord(name)
		if keys, err := usKeys(chord); !slices.Equal(keys, want) || (err != nil) != (want == nil) {
			t.Errorf("%s is %x, %v", name, keys, err)
		}
	}
}
