//! Starting, stopping, replacing and killing the daemon.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{fs, thread};

use crewline_rig::{McpClient, Signal, World, alive, ancestors, eventually, http, signal};
use serde_json::{Value, json};

use crate::support::*;

fn kill_daemon(world: &World) {
    let pid = world.daemon_pid();
    signal(pid, Signal::KILL);
    eventually("the daemon to die", || !alive(pid));
}

fn start_count(world: &World) -> usize {
    fs::read_to_string(world.crewline_home().join("daemon.log")).unwrap().matches("serving").count()
}

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn on_demand_daemon_inherits_nothing_from_caller() {
    let world = world();
    let held = world.root().join("held");
    let script = r#"roster=$(crewline list --json 7>"$0") && echo "$roster" && cat"#;
    let secrets = ["API_KEY", "CREWLINE_NAME", "TMUX_PANE", "HTTP_PROXY"];
    let shell = world.command("sh").args(["-c", script]).arg(&held);
    let shell = secrets.iter().fold(shell, |shell, name| shell.env(name, "private")).spawn();
    assert_has(shell.read_line(), "agents");

    let pid = world.daemon_pid();
    let session = |pid: u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').nth(3).unwrap().to_owned()
    };
    assert!(!ancestors(pid).contains(&shell.pid()) && session(pid) != session(shell.pid()));
    let files = open_files(pid);
    let is_pipe = |file: &PathBuf| file.to_string_lossy().starts_with("pipe:");
    assert!(!files.contains(&held) && !files.iter().any(is_pipe), "{files:?}");
    assert_eq!(fs::read_link(format!("/proc/{pid}/cwd")).unwrap(), Path::new("/"));
    assert!(!fs::read_to_string(format!("/proc/{pid}/environ")).unwrap().contains("private"));
}

#[test]
fn home_is_private_under_any_umask() {
    let world = world();
    fs::set_permissions(world.crewline_home(), PermissionsExt::from_mode(0o755)).unwrap();
    world.command("sh").args(["-c", "umask 0 && crewline send human hello"]).run().ok();
    assert_eq!(mode(world.crewline_home()), 0o700);
    for file in ["daemon.sock", "token", "data.db", "data.db-wal", "daemon.log"] {
        assert_eq!(mode(world.crewline_home().join(file)), 0o600, "{file}");
    }
}

#[test]
fn bridge_does_not_mistake_slow_stop_for_crash() {
    let world = world();
    let _bob = world.bridge("bob");
    world.wait_for_state("bob", "idle");
    // An idle connection keeps the daemon and its pid file alive after the bridge is disconnected.
    let _silent = UnixStream::connect(world.crewline_home().join("daemon.sock")).unwrap();

    world.json(["daemon", "stop"]);

    // Starting an unrelated daemon takes long enough for the bridge to restart this one, if it were
    // going to.
    let elsewhere = world.root().join("elsewhere");
    start_daemon(world.crewline(["daemon", "--port", "0", "--home"]).arg(elsewhere)).kill();
    assert_eq!((start_count(&world), &world.json(["status"])["running"]), (1, &json!(false)));
}

#[test]
fn status_and_stop_start_nothing() {
    let world = bare_world();
    let status = world.json(["status"]);
    let shown = ["running", "pid", "url", "version"].map(|field| status.get(field).unwrap());
    assert_eq!(json!(shown), json!([false, null, null, VERSION]));
    assert_eq!(world.json(["daemon", "stop"])["stopped"], false);
    assert!(!world.crewline_home().exists());
}

#[test]
fn second_daemon_is_refused_and_names_first() {
    let world = world();
    let first = start_daemon(world.crewline(["daemon"]));
    let second = world.crewline(["daemon", "--token", "other"]).run();
    assert_eq!(second.code, 5);
    assert_has(second.stderr, &format!("daemon already running pid={}", first.pid()));
    assert_eq!(world.daemon_pid(), first.pid());
    assert_ne!(world.owner_token(), "other");

    first.signal(Signal::TERM);
    first.wait().ok();
    assert!(!world.crewline_home().join("daemon.pid").exists());
}

#[test]
fn flags_are_reused_by_next_on_demand_start() {
    let (world, port) = (world(), free_port().to_string());
    let flags =
        ["--port", &port, "--token", "sesame", "--db", "../mail.db", "--pid-file", "../pid"];
    let daemon = start_daemon(world.crewline(["daemon"]).args(flags));
    let id = world.send("human", "hello");
    let assert_in_force = || {
        assert_eq!(world.url(), format!("http://127.0.0.1:{port}"));
        assert_eq!(world.post("sesame", "get_delivery_status", json!({ "id": id })).0, 200);
        let pid = fs::read_to_string(world.root().join("pid")).unwrap();
        assert_eq!(pid.trim(), world.daemon_pid().to_string());
        assert!(
            world.root().join("mail.db").exists()
                && !world.crewline_home().join("data.db").exists()
        );
    };
    assert_in_force();
    world.json(["daemon", "stop"]);
    daemon.wait().ok();
    world.crewline(["list"]).cwd(world.new_repo("deep/web")).run().ok();
    assert_in_force();
}

#[test]
fn only_new_call_restarts_stopped_daemon() {
    let world = world();
    world.json(["config", "set", "port", &free_port().to_string()]);
    world.json(["daemon", "stop"]);
    let (bob, ci) = (world.bridge("bob"), world.token("ci"));
    let inbox = || world.with_token(&ci, ["inbox", "--wait", "1h", "--json"]);
    for round in 0..5 {
        let waits = [inbox(), inbox().env("CREWLINE_HUB", world.url())];
        let waits = waits.map(|wait| start_waiting(&world, wait));
        let before = start_count(&world);
        assert_eq!(world.json(["daemon", "stop"])["stopped"], true);
        for wait in waits {
            assert_error(&wait.wait().error(), "daemon_stopped");
        }
        // Starting an unrelated daemon takes long enough for the bridge to restart this one, if it
        // were going to.
        let elsewhere = world.root().join("elsewhere");
        let pause = world.crewline(["daemon", "--port", "0", "--home"]).arg(elsewhere);
        start_daemon(pause).kill();
        assert_eq!(
            (start_count(&world), &world.json(["status"])["running"]),
            (before, &json!(false)),
            "{round}"
        );
        assert_eq!(bob.call("list_agents", json!({})).unwrap()["you"], "bob");
    }
}

#[test]
fn bridge_and_wait_survive_daemon_crash() {
    let world = world();
    let bob = world.bridge("bob");
    kill_daemon(&world);
    eventually("the bridge to start it again", || world.json(["status"])["running"] == true);

    let talk = world.crewline(["talk", "bob", "well?"]).spawn();
    let asked = bob.call("get_inbox", json!({ "wait_s": 45 })).unwrap()["messages"][0].take();
    kill_daemon(&world);
    bob.call("reply", json!({ "id": asked["id"], "body": "yes" })).unwrap();
    assert_eq!(talk.wait().ok().stdout, "yes\n");
    assert_eq!(each(&world.log().into(), "body"), ["well?", "yes"]);
}

#[test]
fn log_is_rotated_and_has_no_mail_or_tokens() {
    let world = world();
    let [log, older] = ["daemon.log", "daemon.log.1"].map(|name| world.crewline_home().join(name));
    fs::write(&log, "old line\n".repeat(200_000)).unwrap();
    let ci = world.token("ci");
    world.with_token(&ci, ["send", "human", "confidential"]).run().ok();
    assert_eq!(fs::metadata(older).unwrap().len(), 9 * 200_000);
    let log = fs::read_to_string(log).unwrap();
    assert_has(&log, "serving");
    for absent in ["old line", "confidential", &ci, &world.owner_token()] {
        assert!(!log.contains(absent), "{log}");
    }
}

#[test]
fn newer_binary_replaces_only_older_on_demand_daemon() {
    let world = world();
    let (older, old_version) = older_binary(&world);
    let version = || text(&world.json(["status"])["version"]);

    let daemon = start_daemon(world.command(&older).arg("daemon"));
    world.send("human", "one");
    assert_eq!((world.daemon_pid(), version()), (daemon.pid(), old_version.clone()));
    world.json(["daemon", "stop"]);

    let bob = McpClient::start(world.command(&older).args(["mcp", "--name", "bob"]));
    bob.call("list_agents", json!({})).unwrap();
    assert_eq!(version(), old_version);
    world.send("human", "two");
    assert_eq!(version(), VERSION);

    let pid = world.daemon_pid();
    world.command(&older).args(["send", "human", "three"]).run().ok();
    assert_eq!(bob.call("list_agents", json!({})).unwrap()["you"], "bob");
    assert_eq!(world.daemon_pid(), pid);
    assert_eq!(each(&world.log().into(), "body"), ["one", "two", "three"]);
}

#[test]
fn http_wait_is_told_of_daemon_replacement() {
    let world = world();
    let (older, _) = older_binary(&world);
    let as_older = |args: &[&str]| world.command(&older).args(args).arg("--json").run().json();
    let bearer = format!("Bearer {}", text(&as_older(&["token", "ci"])["token"]));
    let url = world.url() + "/api/v1/talk";
    let question = br#"{"to": "human", "body": "well?", "timeout_s": 3600}"#;
    let wait =
        thread::spawn(move || http("POST", &url, &[("Authorization", &bearer)], question).unwrap());
    eventually("the question", || as_older(&["log"])["messages"][0].is_object());

    world.json(["list"]);

    let (status, error) = wait.join().unwrap();
    assert_error(&error.parse().unwrap(), "daemon_restarting");
    assert_eq!(status, 503);
}

#[test]
fn s3_bridge_keeps_identity_after_binary_is_replaced() {
    let world = world();
    let (program, _) = older_binary(&world);
    let bridge = McpClient::start(world.command(&program).arg("mcp"));
    bridge.call("register_agent", json!({ "name": "bob" })).unwrap();
    world.command(&program).args(["send", "bob", "before"]).run().ok();

    world.command("ln").args(["-sf", env!("CARGO_BIN_EXE_crewline")]).arg(&program).run().ok();
    world.json(["daemon", "stop"]);
    assert_eq!(bridge.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "before");
    assert_eq!(bridge.call("list_agents", json!({})).unwrap()["you"], "bob");
    assert_eq!(world.json(["status"])["version"], VERSION);
}

#[test]
fn s2_hook_succeeds_when_daemon_is_down_or_hung() {
    let world = world();
    let hook = |input: &str| {
        let output = world.crewline(["hook"]).stdin(input).run().ok();
        assert_eq!(output.stdout + &output.stderr, "");
    };
    let prompt = r#"{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "hi"}"#;
    [prompt, "", "{", "[]"].into_iter().for_each(hook);
    assert_eq!(world.json(["status"])["running"], false);

    world.json(["list"]);
    signal(world.daemon_pid(), Signal::STOP);
    hook(prompt);
}

#[test]
fn s4_concurrent_commands_start_one_daemon() {
    let world = world();
    let script = "for n in $(seq 20); do crewline send human $n & done; wait";
    let output = world.command("sh").args(["-c", script]).run();
    assert_eq!((output.stdout.lines().count(), &*output.stderr), (20, ""));
    assert_eq!((world.log().len(), start_count(&world)), (20, 1));
}

#[test]
fn s4_full_disk_refuses_writes_and_fails_health() {
    let world = world();
    world.send("human", "before");
    let (pid, url) = (world.daemon_pid().to_string(), world.url() + "/health");
    let limit = |bytes: &str| {
        world.command("prlimit").args(["--pid", &pid, &format!("--fsize={bytes}:")]).run().ok();
    };
    let health = || http("GET", &url, &[], b"").unwrap();
    limit("1000000");
    let send = || world.crewline(["send", "human", "-", "--json"]).stdin("x".repeat(200_000)).run();
    let outputs = [(); 8].map(|()| send());
    let (accepted, refused): (Vec<_>, Vec<_>) = outputs.iter().partition(|it| it.code == 0);
    assert!(!accepted.is_empty() && !refused.is_empty());
    refused.iter().for_each(|output| assert_error(&output.error(), "storage_failed"));
    let (status, body) = health();
    assert_eq!((status, &body.parse::<Value>().unwrap()["writable"]), (503, &json!(false)));
    assert_eq!(world.log().len(), 1 + accepted.len());

    limit("unlimited");
    eventually("health to return", || health().0 == 200);
    send().ok();
    kill_daemon(&world);
    assert_eq!(world.log().len(), 2 + accepted.len());
}

#[test]
fn s4_repeated_kills_neither_lose_nor_duplicate_mail() {
    let world = world();
    let (is_over, accepted) = (AtomicBool::new(false), AtomicUsize::new(0));
    let keep_sending = |name: String| {
        let token = world.token(&name);
        let send = |number: &usize| {
            let sent = world.with_token(&token, ["send", "human", &number.to_string()]).run();
            accepted.fetch_add(usize::from(sent.code == 0), Ordering::SeqCst);
            sent.code == 0
        };
        let numbers = (0..2000).take_while(|_| !is_over.load(Ordering::SeqCst));
        (name, numbers.filter(send).collect::<Vec<_>>())
    };
    let sent: BTreeMap<_, _> = thread::scope(|scope| {
        let senders =
            Vec::from_iter((0..16).map(|n| scope.spawn(move || keep_sending(format!("s{n}")))));
        let mut target = 48;
        for _ in 0..20 {
            eventually("more to be accepted", || accepted.load(Ordering::SeqCst) >= target);
            eventually("a daemon to serve", || world.json(["status"])["running"] == true);
            kill_daemon(&world);
            target = accepted.load(Ordering::SeqCst) + 24;
        }
        is_over.store(true, Ordering::SeqCst);
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });

    let pages = std::iter::repeat_with(|| {
        items(&world.json(["inbox", "--limit", "1000"])["messages"]).to_vec()
    });
    let mail: Vec<_> = pages.take_while(|page| !page.is_empty()).flatten().collect();
    for (name, accepted) in sent {
        let own = mail.iter().filter(|message| message["from"] == name);
        let stored: Vec<usize> =
            own.map(|message| text(&message["body"]).parse().unwrap()).collect();
        assert!(stored.is_sorted_by(|a, b| a < b), "{name} is doubled or out of order: {stored:?}");
        assert!(accepted.iter().all(|number| stored.contains(number)), "{name} lost mail");
    }
}

/// Starts a proxy that answers 502 to everything. Returns its URL and a receiver of each request's
/// first line.
fn dead_end_proxy() -> (String, mpsc::Receiver<String>) {
    let (listener, (asked, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = asked.send(lines.next().unwrap_or_default());
            let _ = (&stream).write_all(
                b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
            );
            lines.for_each(drop);
        }
    });
    (url, requests)
}

#[test]
fn s5_loopback_hub_bypasses_proxy_and_starts_on_demand() {
    let (world, (proxy, requests), port) = (world(), dead_end_proxy(), free_port());
    world.json(["config", "set", "port", &port.to_string()]);
    let ci = world.token("ci");
    world.json(["daemon", "stop"]);
    for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        world.set_env(name, &proxy);
    }
    for host in ["127.0.0.1", "localhost"] {
        let send = world.with_token(&ci, ["send", "human", host]);
        send.env("CREWLINE_HUB", format!("http://{host}:{port}")).run().ok();
    }
    assert_eq!((world.log().len(), requests.try_iter().count()), (2, 0));
}

#[test]
fn remote_hub_is_probed_once_and_no_daemon_starts() {
    let (world, (proxy, requests)) = (bare_world(), dead_end_proxy());
    let send = world.with_token("some-token", ["send", "human", "hello", "--json"]);
    let send = send.env("HTTP_PROXY", proxy).env("CREWLINE_HUB", "http://hub.invalid:9100");
    let error = send.run().error();
    assert_error(&error, "hub_unreachable");
    assert_has(&error["message"], "hub.invalid");
    assert_eq!(requests.try_iter().count(), 1);
    assert!(!world.crewline_home().exists());
}

#[test]
fn s5_taken_port_fails_only_if_explicitly_requested() {
    // If this bind fails, another process holds the port, which serves the test equally well.
    let usual = TcpListener::bind("127.0.0.1:9100");
    let (world, taken) = (bare_world(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    assert_error(
        &world.crewline(["daemon", "--port", &port, "--json"]).run().error(),
        "port_in_use",
    );

    world.send("human", "hello");
    assert!(usual.is_err() || !world.url().ends_with(":9100"));
    assert_eq!(http("GET", &(world.url() + "/health"), &[], b"").unwrap().0, 200);
}

#[test]
fn s5_home_path_too_long_for_socket_still_works() {
    let world = world();
    let home = world.root().join("deep-".repeat(30));
    fs::rename(world.crewline_home(), &home).unwrap();
    world.set_env("CREWLINE_HOME", &home);
    world.send("human", "before");
    assert_eq!(mode(home.join("daemon.sock")), 0o600);
    kill_daemon(&world);
    world.send("human", "after");
    assert_eq!(world.log().len(), 2);
    world.json(["daemon", "stop"]);
    assert_eq!(fs::read_dir(world.root().join("tmp")).unwrap().count(), 0);
}

#[test]
fn newer_schema_is_refused_unchanged() {
    let world = world();
    world.send("human", "hello");
    world.json(["daemon", "stop"]);
    let path = world.crewline_home().join("data.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 9999).unwrap();
    let before = fs::read(&path).unwrap();
    for command in ["list", "daemon"] {
        assert_error(&world.crewline([command, "--json"]).run().error(), "schema_too_new");
    }
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn retry_hint_mentions_key_only_if_command_takes_one() {
    let world = world();
    world.json(["list"]);
    signal(world.daemon_pid(), Signal::STOP);
    let [send, talk] = ["send", "talk"].map(|name| {
        let wait = ["--timeout", "0"].into_iter().filter(|_| name == "talk");
        world.crewline([name, "human", "hello", "--json"]).args(wait).spawn()
    });
    assert_has(&send.wait().error()["hint"], "a retry with the key");
    assert_has(&talk.wait().error()["hint"], "check before you try again");
}
