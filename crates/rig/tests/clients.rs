//! Tests of the rig against the real clients. Most scenarios run once for every kind of client and
//! model.

use std::fs;

use crewline_rig::{
    Gate, Model, Signal, Window, WindowBuilder, World, alive, ancestors, background_shell,
    computed, eventually, fail, needs_approval, say, shell, signal, tool,
};
use serde_json::json;

macro_rules! for_every_client {
    ($($story:ident),* $(,)?) => {$(
        mod $story {
            use super::{Kind, Setup};

            #[test]
            fn claude() {
                super::$story(Setup::new(Kind::Claude));
            }

            #[test]
            fn codex() {
                super::$story(Setup::new(Kind::Codex));
            }

            #[test]
            fn codex_in_code_mode() {
                super::$story(Setup::new(Kind::CodexInCodeMode));
            }
        }
    )*};
}

for_every_client!(
    a_window_holds_a_conversation,
    steps_reach_tools_and_dialogs,
    a_gate_holds_the_turn,
    unrestricted_windows_run_other_clients,
    dropping_the_world_leaves_nothing,
);

#[test]
fn gemini_passes_all_scenarios() {
    run_all_scenarios(&Setup::new(Kind::Gemini));
}

#[test]
fn opencode_passes_all_scenarios() {
    run_all_scenarios(&Setup::new(Kind::Opencode));
}

/// Combines the scenarios below in one window, for the clients that are slow to start.
fn run_all_scenarios(setup: &Setup) {
    let (world, gate) = (&setup.world, Gate::new());
    let found = world.command("sh").args(["-c", "ls ../bin | grep -e gemini -e opencode"]).run();
    assert_eq!(found.stdout, "", "a client is on the PATH only once it is prepared");
    let window = setup.window_with_echo_server().open();
    let model = setup.model();

    model.when(
        "use the tools",
        [
            shell("echo found-$(basename $(command -v crewline)) in $TMUX_PANE"),
            tool("echo", json!({ "word": "a \"quoted\" word" })),
            computed(|request| tool("echo", json!({ "inner": request.last_tool_json() }))),
            background_shell("sleep 600"),
            needs_approval("touch one"),
            needs_approval("touch two"),
            say("at last").after(&gate),
        ],
    );
    window.submit("use the tools");
    window.wait_for_dialog();
    let requests = model.requests();
    assert!(requests[1].fresh.contains(&format!("found-crewline in {}", window.pane())));
    assert_eq!(requests[3].last_tool_json(), json!({ "inner": { "word": "a \"quoted\" word" } }));
    let parent = fs::read_to_string(world.root().join("parent")).expect("the server has started");
    assert_eq!(parent.trim(), window.pid().to_string());

    let made = || ["one", "two"].map(|name| world.repo().join(name).exists());
    assert_eq!(made(), [false, false]);
    approve_and_wait_for_the_next(&window, &model);
    assert_eq!(made(), [true, false]);
    window.approve();
    gate.wait_reached();
    window.type_draft("second-");
    gate.open();
    window.wait_idle();
    assert!(window.screen().contains("at last") && made() == [true, true]);

    model.when("second-prompt", [fail(500)]);
    window.submit("prompt\nwith\nseveral\nmore\nshort\nlines");
    window.wait_idle();
    assert_eq!(model.wait_for("second-prompt").conversation, requests[0].conversation);
    window.submit("/compact");
    window.wait_idle();
    assert_eq!(model.count(), 8, "titles and summaries are not recorded");

    window.submit("/new");
    window.submit("third prompt");
    let third = model.wait_for("third prompt");
    assert_ne!(third.conversation, requests[0].conversation);
    assert!(!third.text().contains("second-prompt"));
    window.wait_idle();
    window.quit();
    assert!(!alive(window.pid()));
}

/// Approves a dialog and waits for the next. A half-erased dialog can look like a new one, so this
/// first waits for the model's next request.
fn approve_and_wait_for_the_next(window: &Window, model: &Model) {
    let before = model.count();
    window.approve();
    eventually("the approved command's result", || model.count() > before);
    window.wait_for_dialog();
}

fn a_window_holds_a_conversation(setup: Setup) {
    let (model, window) = (setup.model(), setup.window().open());
    model.when("first prompt", [say("first answer")]);
    window.submit("first prompt");
    window.wait_idle();
    assert!(window.screen().contains("first answer"));

    window.submit("/compact");
    window.wait_idle();
    assert_eq!(model.count(), 1, "titles and summaries are not recorded");

    model.when("second prompt", [fail(500)]);
    window.submit("second prompt\nwith\nseveral\nmore\nlines");
    window.wait_idle();
    let conversation = model.wait_for("first prompt").conversation;
    assert_eq!(model.wait_for("second prompt").conversation, conversation);

    window.submit(if setup.kind == Kind::Claude { "/clear" } else { "/new" });
    window.submit("third prompt");
    let third = model.wait_for("third prompt");
    assert_ne!(third.conversation, conversation);
    assert!(!third.text().contains("second prompt"));

    window.wait_idle();
    window.quit();
    assert!(!alive(window.pid()));
}

fn steps_reach_tools_and_dialogs(setup: Setup) {
    let model = setup.model();
    let window = setup.window_with_echo_server().open();
    model.when(
        "use the tools",
        [
            tool("echo", json!({ "word": "a \"quoted\" word" })),
            computed(|request| tool("echo", json!({ "inner": request.last_tool_json() }))),
            shell("echo found-$(basename $(command -v crewline))"),
            needs_approval("touch one"),
            needs_approval("touch two"),
        ],
    );
    window.submit("use the tools");

    window.wait_for_dialog();
    let echoed = model.requests()[2].last_tool_json();
    assert_eq!(echoed, json!({ "inner": { "word": "a \"quoted\" word" } }));
    assert!(model.requests()[3].fresh.contains("found-crewline"));
    let through_exec = model.requests()[3].text().contains("tools.mcp__crewline__echo(");
    assert_eq!(through_exec, setup.kind == Kind::CodexInCodeMode);

    let made = || ["one", "two"].map(|name| setup.world.repo().join(name).exists());
    assert_eq!(made(), [false, false]);
    approve_and_wait_for_the_next(&window, &model);
    assert_eq!(made(), [true, false]);
    window.approve();
    window.wait_idle();
    assert_eq!(made(), [true, true]);
}

fn a_gate_holds_the_turn(setup: Setup) {
    let (model, gate) = (setup.model(), Gate::new());
    let held = setup.window().open();
    let other = setup.window().cwd(setup.world.worktree("feature")).open();
    let lingers =
        background_shell("until [ -e stop ]; do sleep 0.1; done; touch stopped; sleep 600");
    model.when("take your time", [lingers.after(&gate), say("at last")]);
    held.submit("take your time");
    gate.wait_reached();
    held.type_draft("half a thought");

    other.submit("meanwhile");
    other.wait_idle();
    assert!(!other.screen().contains("at last"), "each conversation has its own queue");
    assert!(!held.screen().contains("at last"));

    gate.open();
    held.wait_idle();
    assert!(held.wait_for("at last").contains("half a thought"));
    fs::write(setup.world.repo().join("stop"), "").expect("write a file");
    eventually("the background command", || setup.world.repo().join("stopped").exists());

    held.press("C-u");
    eventually("the draft to go", || !held.screen().contains("half a thought"));
    held.quit();
    assert!(!alive(held.pid()) && alive(other.pid()));
}

fn unrestricted_windows_run_other_clients(setup: Setup) {
    let world = &setup.world;
    world.claude_model().when("nested question", [say("from claude")]);
    world.codex_model().when("nested question", [say("from codex")]);
    let both = "echo nested question | claude -p; echo nested question | codex exec - 2>/dev/null";
    setup.model().when("run both", [shell(both)]);
    let flag = match setup.kind {
        Kind::Claude => "--permission-mode=bypassPermissions",
        _ => "--dangerously-bypass-approvals-and-sandbox",
    };
    setup.window().arg(flag).cwd(world.new_repo("other/api")).open().submit("run both");
    assert!(setup.model().wait_for("from codex").fresh.contains("from claude"));

    let direct = world.command("claude").arg("-p").stdin("nested question").run().ok();
    assert_eq!(direct.stdout, "from claude\n");
}

fn dropping_the_world_leaves_nothing(setup: Setup) {
    let window = setup.window().open();
    let (root, home) = (setup.world.root(), setup.world.home());
    let mut pids = vec![window.pid()];
    // Beyond the window's shell and tmux, the ancestors are not the world's.
    pids.extend(ancestors(window.pid()).into_iter().take(2));
    let socket = if setup.kind == Kind::Claude {
        root.join(format!("run/cc-socks/{}.sock", window.pid()))
    } else {
        let daemon = fs::read(home.join(".codex/app-server-daemon/daemon.pid"));
        let daemon: serde_json::Value =
            serde_json::from_slice(&daemon.expect("Codex runs its daemon")).expect("JSON");
        pids.push(serde_json::from_value(daemon["pid"].clone()).expect("a pid"));
        let link = home.join(".codex/app-server-control/app-server-control.sock");
        link.canonicalize().expect("the daemon listens")
    };
    assert!(socket.exists() && pids.iter().all(|&pid| alive(pid)));
    signal(window.pid(), Signal::STOP);

    drop(setup);
    eventually("every process to die", || !pids.iter().any(|&pid| alive(pid)));
    assert!(!root.exists() && !socket.exists());
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Claude,
    Codex,
    CodexInCodeMode,
    Gemini,
    Opencode,
}

struct Setup {
    world: World,
    kind: Kind,
}

impl Setup {
    fn new(kind: Kind) -> Self {
        let world = World::new("/bin/true");
        if kind == Kind::CodexInCodeMode {
            world.use_codex_model("gpt-6.1-sol");
        }
        Self { world, kind }
    }

    fn model(&self) -> Model {
        match self.kind {
            Kind::Claude => self.world.claude_model(),
            Kind::Codex | Kind::CodexInCodeMode => self.world.codex_model(),
            Kind::Gemini => self.world.gemini_model(),
            Kind::Opencode => self.world.opencode_model(),
        }
    }

    fn window(&self) -> WindowBuilder<'_> {
        match self.kind {
            Kind::Claude => self.world.claude(),
            Kind::Codex | Kind::CodexInCodeMode => self.world.codex(),
            Kind::Gemini => self.world.gemini(),
            Kind::Opencode => self.world.opencode(),
        }
    }

    /// Prepares a window with the echo server, under the name that Crewline's server has in that
    /// client.
    fn window_with_echo_server(&self) -> WindowBuilder<'_> {
        let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/echo-server.cjs");
        let args = ["-c", r#"echo $PPID >~/../parent; exec node "$0""#, server];
        let (path, config) = match self.kind {
            Kind::Claude => return self.claude_with_plugin(server),
            Kind::Codex | Kind::CodexInCodeMode => {
                let add = ["mcp", "add", "crewline", "--", "node", server];
                self.world.command("codex").args(add).run().ok();
                return self.window();
            }
            Kind::Gemini => {
                let entry = json!({ "command": "sh", "args": args, "trust": true });
                (".gemini/settings.json", json!({ "mcpServers": { "crewline": entry } }))
            }
            Kind::Opencode => {
                let command = [&["sh"], &args[..]].concat();
                let entry = json!({ "type": "local", "command": command });
                (".config/opencode/config.json", json!({ "mcp": { "crewline": entry } }))
            }
        };
        // The rig has yet to prepare the client, and must keep this when it does.
        let path = self.world.home().join(path);
        fs::create_dir_all(path.parent().expect("a file has a folder"))
            .and_then(|()| fs::write(&path, config.to_string()))
            .expect("write the configuration");
        self.window()
    }

    fn claude_with_plugin(&self, server: &str) -> WindowBuilder<'_> {
        let plugin = self.world.home().join(".claude/skills/crewline");
        let servers =
            json!({ "mcpServers": { "crewline": { "command": "node", "args": [server] } } });
        fs::create_dir_all(plugin.join(".claude-plugin")).expect("create the plugin");
        fs::write(plugin.join(".claude-plugin/plugin.json"), r#"{"name":"crewline"}"#)
            .and_then(|()| fs::write(plugin.join(".mcp.json"), servers.to_string()))
            .expect("write the plugin");
        self.window().arg("--allowedTools=mcp__plugin_crewline_crewline")
    }
}
