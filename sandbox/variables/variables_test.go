package variables

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestVariablesAreReadAsPeopleWriteThem(t *testing.T) {
	parsed, err := Parse("\ufeff# tools\r\nexport PATH=$PATH:/x\r\n\r\n A = é b # note\nB=\"${A} #1\"\nC='$A' # note\nD=\nE=a#b=$$\n")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"PATH=/bin", "PATH=/bin:/x", "A=é b", "B=é b #1", "C=$A", "D=", "E=a#b=$"}, Apply([]string{"PATH=/bin"}, parsed)); diff != "" {
		t.Error(diff)
	}
	for text, want := range map[string]string{"A=1\nB": "line 2", "1A=x": "not the name", "HOME=/": "set by Berth", "A=\"x\ny\"": "quote"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
