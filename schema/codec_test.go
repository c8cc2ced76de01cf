package schema

import (
	"strings"
	"testing"
)

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	for params, want := range map[string]string{
		`{"repositories": [{"folder": "a"}, {"foldr": "b"}]}`: `unknown field "repositories[1].foldr": the fields are folder, url`,
		`{"SessionId": "a"}`:           `unknown field "SessionId"`,
		`{"gitAuthor": {"name": "a"}}`: `"gitAuthor.email" is required`,
		`{"repositories": {}}`:         `"repositories" must be a list`,
		`{"repositories": [null]}`:     `"repositories[0]" must be an object`,
		`{"options": "fast"}`:          `expected an object`,
		`[1]`:                          `expected an object`,
	} {
		if err := Decode([]byte(params), &CreateParams{}); !IsKind(err, KindInvalidParams) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", params, err, want)
		}
	}
}

func TestDecodeTakesWhatLuaSends(t *testing.T) {
	var params CreateParams
	err := Decode([]byte(`{"options": [], "settings": [], "repositories": [], "title": null, "instructions": ""}`), &params)
	if err != nil || params.Instructions == nil {
		t.Errorf("got %+v, %v", params, err)
	}
}

func TestEncodeNeverWritesNull(t *testing.T) {
	original := Sessions{Sessions: []Session{{Questions: []Question{{}}}}}
	encoded, err := Encode(original)
	if text := string(encoded); err != nil || strings.Contains(text, "null") || !strings.Contains(text, `"fields":[]`) {
		t.Errorf("got %s, %v", encoded, err)
	}
	if original.Sessions[0].Queue != nil {
		t.Error("the value was changed")
	}
}
