package qemu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
)

type object = map[string]any

// monitor is a connection that speaks QMP. QEMU serves one at a time.
type monitor struct {
	conn    net.Conn
	replies *json.Decoder
}

func (m machine) withMonitor(ctx context.Context, use func(monitor) error) error {
	conn, err := m.qemu().Dial(ctx, monitorSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	q := monitor{conn, json.NewDecoder(conn)}
	if err = q.replies.Decode(new(object)); err == nil {
		err = q.call("qmp_capabilities", nil, nil)
	}
	if err == nil {
		err = use(q)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (q monitor) call(command string, arguments object, result any) error {
	request := object{"execute": command}
	if arguments != nil {
		request["arguments"] = arguments
	}
	if err := json.NewEncoder(q.conn).Encode(request); err != nil {
		return err
	}
	for {
		var reply struct {
			Return json.RawMessage
			Error  *struct{ Desc string }
		}
		switch err := q.replies.Decode(&reply); {
		case err != nil:
			return fmt.Errorf("QEMU did not answer %s: %w", command, err)
		case reply.Error != nil:
			return fmt.Errorf("QEMU refused %s: %s", command, reply.Error.Desc)
		case reply.Return == nil: // an event
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Return, result)
		}
	}
}

var forwardedPort = regexp.MustCompile(`TCP\[HOST_FORWARD\]\s+\d+\s+(127\.0\.0\.1)\s+(\d+)\s`)

// sshAddress asks which port QEMU was given. One chosen beforehand could be taken by another program first.
func (m machine) sshAddress(ctx context.Context) (string, error) {
	var table string
	if err := m.withMonitor(ctx, func(q monitor) error {
		return q.call("human-monitor-command", object{"command-line": "info usernet"}, &table)
	}); err != nil {
		return "", err
	}
	found := forwardedPort.FindStringSubmatch(table)
	if found == nil {
		return "", fmt.Errorf("QEMU forwards no port to the machine: %.300q", table)
	}
	return net.JoinHostPort(found[1], found[2]), nil
}
