//! The rig against both real clients. Each story runs once for every kind of client and model.

use std::fs;

use crewline_rig::{
    Gate, Model, Signal, WindowBuilder, World, alive, ancestors, background_shell, computed,
    eventually, fail, needs_approval, say, shell, signal, tool,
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
    window.approve();
    window.wait_for_dialog();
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
        if self.kind == Kind::Claude { self.world.claude_model() } else { self.world.codex_model() }
    }

    fn window(&self) -> WindowBuilder<'_> {
        if self.kind == Kind::Claude { self.world.claude() } else { self.world.codex() }
    }

    /// The server goes under the names that Crewline's has in each client.
    fn window_with_echo_server(&self) -> WindowBuilder<'_> {
        let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/echo-server.cjs");
        if self.kind != Kind::Claude {
            let add = ["mcp", "add", "crewline", "--", "node", server];
            self.world.command("codex").args(add).run().ok();
            return self.window();
        }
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
