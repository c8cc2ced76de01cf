package server

import (
	"bytes"
	"encoding/json"
	"testing"
)

// These run on the read loop, where a panic would end the server.
func FuzzEveryMessageCanBeAnswered(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"a","params":{"sessionId":"s","workDoneToken":-1e9}}`, `{"jsonrpc":"2.0","id":null,"method":"a","params":[]}`,
		`{"id":"\ud800","result":null}`, `{"id":{},"method":"a"}`, `{"id":1,"error":7}`, `[{}]`, "\xff", "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		m, bad := parse(body)
		reply := answer(m.ID, struct{}{}, nil)
		if bad != nil {
			reply = refusal(m.ID, bad.code, bad)
		}
		var answered message
		if err := json.Unmarshal(reply, &answered); err != nil || bad != nil && !isID(answered.ID) && !bytes.Equal(answered.ID, null) {
			t.Errorf("the answer is %q: %v", reply, err)
		}
		if found := routeOf(m.Params); found.token != nil && (!json.Valid(found.params) || routeOf(found.params).token != nil) {
			t.Errorf("the token is not taken out of %q", found.params)
		}
	})
}
