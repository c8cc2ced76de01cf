version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [cancelled, controll] # the second is X11's Control_L
    # The import rules of docs/architecture.md. A trailing $ means that package and not those below it.
    depguard:
      rules:
        schema:
          files: ["**/schema/*.go"]
          deny:
            - { pkg: example.com/berth, desc: schema imports nothing of ours }
        diffpull:
          files: ["**/diffpull/**"]
          deny:
            - { pkg: example.com/berth/sandbox, desc: &oneWay "imports run server → handlers → sandbox → diffpull" }
            - { pkg: example.com/berth/handlers, desc: *oneWay }
            - { pkg: example.com/berth/server, desc: *oneWay }
        sandbox:
          files: ["**/sandbox/**"]
          deny:
            - { pkg: example.com/berth/handlers, desc: *oneWay }
            - { pkg: example.com/berth/server, desc: *oneWay }
            - { pkg: example.com/berth/sandbox$, desc: no subpackage imports sandbox }
        handlers:
          files: ["**/handlers/**"]
          deny:
            - { pkg: example.com/berth/server, desc: *oneWay }
        cli:
          files: ["**/server/cli/**", "**/server/client/**"]
          deny:
            - { pkg: example.com/berth/sandbox, desc: &thin "a client only speaks the protocol" }
            - { pkg: example.com/berth/handlers, desc: *thin }
        in-the-box:
          files: ["**/sandbox/guest/**", "**/sandbox/gate/**", "**/sandbox/link/**"]
          deny:
            - { pkg: example.com/berth/sandbox/store, desc: &hostOnly "the guest and the gate know nothing of the host's state" }
            - { pkg: example.com/berth/sandbox/settings, desc: *hostOnly }
            - { pkg: example.com/berth/sandbox/runtime, desc: *hostOnly }
        docker:
          files: ["$all", "!**/sandbox/runtime/docker/**"]
          deny:
            - { pkg: github.com/docker, desc: only sandbox/runtime/docker knows Docker }
        sqlite:
          files: ["$all", "!**/sandbox/store/**"]
          deny:
            - { pkg: modernc.org/sqlite, desc: &sql "only sandbox/store knows SQLite" }
            - { pkg: database/sql, desc: *sql }
        acp:
          files: ["$all", "!**/sandbox/guest/acp/**"]
          deny:
            - { pkg: github.com/coder/acp-go-sdk, desc: only sandbox/guest/acp knows ACP }
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  build-tags: [chaos, engines, longwaits, powershell, qemu, wine]
  allow-parallel-runners: true
