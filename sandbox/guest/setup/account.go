package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"example.com/berth/sandbox/guest/workspace"
	"example.com/berth/sandbox/link"
)

// usualUser is the one that Berth's own image has.
const usualUser = "agent"

// findAccount reads link.UserVariable as Docker reads USER: a name or a number, perhaps with a group.
func findAccount() (*user.User, error) {
	name, group, _ := strings.Cut(os.Getenv(link.UserVariable), ":")
	if name == "" {
		if account, err := user.Lookup(usualUser); err == nil {
			return account, nil
		}
		name = "0"
	}
	account, err := user.Lookup(name)
	if isNumber(name) {
		if account, err = user.LookupId(name); err != nil {
			account, err = addAccount(name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("it has no user %.100q", name)
	}
	if named, err := user.LookupGroup(group); err == nil {
		account.Gid = named.Gid
	} else if isNumber(group) {
		account.Gid = group
	}
	return account, nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 31)
	return err == nil
}

// addAccount gives a bare number a name and a home, which git, ssh and Node.js ask for.
func addAccount(uid string) (*user.User, error) {
	account := &user.User{Username: "user" + uid, Uid: uid, Gid: uid, HomeDir: "/home/user" + uid}
	file, err := os.OpenFile("/etc/passwd", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(file, "%s:x:%s:%s::%s:/bin/bash\n", account.Username, uid, account.Gid, account.HomeDir)
	return account, errors.Join(err, file.Close())
}

// Workspace is that of the image's user. Without one the guest still starts, so that Inspect can say why.
func Workspace(root string) (*workspace.Workspace, error) {
	account, err := findAccount()
	if err != nil {
		account = &user.User{Username: "nobody", Uid: "65534", Gid: "65534"}
	}
	w := &workspace.Workspace{Root: root, Home: cmp.Or(account.HomeDir, "/"), User: account.Username}
	w.UID, _ = strconv.Atoi(account.Uid)
	w.GID, _ = strconv.Atoi(account.Gid)
	groups, _ := account.GroupIds()
	for _, group := range groups {
		if id, err := strconv.ParseUint(group, 10, 32); err == nil {
			w.Groups = append(w.Groups, uint32(id))
		}
	}
	if w.Home == "/" {
		w.Home = "/home/" + w.User
	}
	if _, err := os.Stat(w.Home); err != nil {
		if err := errors.Join(os.MkdirAll(w.Home, 0o755), w.Own(w.Home)); err != nil {
			return nil, fmt.Errorf("cannot make a home for the user %s: %w", w.User, err)
		}
	}
	return w, nil
}
