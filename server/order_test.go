package server

import (
	"context"
	"testing"
	"testing/synctest"

	"example.com/berth/handlers"
	"example.com/berth/schema"
)

func TestARequestThatWaitsForABusySessionHoldsUpOnlyItsOwnKind(t *testing.T) {
	served := handlers.New(nil, "test")
	synctest.Test(t, func(t *testing.T) {
		release, done := make(chan struct{}), make(chan string, 10)
		methods := table{}
		for _, name := range []string{schema.SessionStop.Name, schema.TerminalOpen.Name, schema.TerminalWrite.Name, schema.FormSave.Name, schema.ConnectorConnect.Name, schema.SessionList.Name} {
			methods[name] = answering(func(context.Context) any {
				if name == schema.SessionStop.Name {
					<-release
				} else {
					done <- name
				}
				return nil
			})
			methods[name].Order = served.Lookup(name).Order
		}
		expect := func(names ...string) {
			t.Helper()
			synctest.Wait()
			if len(done) != len(names) {
				t.Errorf("%d requests ran, want %v", len(done), names)
			}
			for _, name := range names[:min(len(names), len(done))] {
				if got := <-done; got != name {
					t.Errorf("%s ran, want %s", got, name)
				}
			}
		}
		w := connectTo(t, methods)
		w.send("", schema.SessionStop.Name, `{"sessionId":"a"}`)
		w.send("", schema.TerminalOpen.Name, `{"sessionId":"a","terminalId":"new"}`)
		w.send("", schema.TerminalWrite.Name, `{"terminalId":"new"}`)
		w.send("", schema.SessionList.Name, "")
		expect(schema.SessionList.Name)
		w.send("", schema.TerminalWrite.Name, `{"terminalId":"a"}`)
		expect(schema.TerminalWrite.Name)
		release <- struct{}{}
		expect(schema.TerminalOpen.Name, schema.TerminalWrite.Name)

		w.send("", schema.SessionStop.Name, `{"sessionId":"a"}`)
		w.send("", schema.FormSave.Name, `{"sessionId":"a"}`)
		w.send("", schema.ConnectorConnect.Name, `{"sessionId":"a"}`)
		w.send("", schema.SessionList.Name, "")
		expect(schema.SessionList.Name)
		close(release)
		expect(schema.FormSave.Name, schema.ConnectorConnect.Name)
	})
}
