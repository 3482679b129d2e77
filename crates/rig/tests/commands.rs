//! The parts of the rig that need no coding client.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{process, thread};

use crewline_rig::{McpClient, Output, Signal, World, alive, ancestors, eventually, http};
use serde_json::json;

#[test]
fn commands_and_windows_do_not_descend_from_the_test() {
    let world = World::new("/bin/true");
    // Orphans go to process 1 or to a subreaper, which the test has above it as well.
    let command = world.command("cat").spawn();
    let [_supervisor, adopter, ..] = ancestors(command.pid())[..] else { panic!("no adopter") };
    let mut ours = vec![process::id()];
    ours.extend(ancestors(process::id()).into_iter().take_while(|&pid| pid != adopter));
    assert_ne!(adopter, process::id());

    let window = world.terminal("cat");
    for pid in [command.pid(), window.pid()] {
        assert!(ancestors(pid).iter().all(|ancestor| !ours.contains(ancestor)));
    }
}

#[test]
fn command_environment_is_isolated() {
    let world = World::new("/bin/true");
    world.set_env("FROM_WORLD", "w");
    let script = "cat; echo $FROM_WORLD $OWN $CARGO ${PWD##*/}; echo complaint >&2; exit 3";
    let output = world.command("sh").args(["-c", script]).env("OWN", "o").stdin("in ").run();
    let (stdout, stderr) = ("in w o api\n".to_owned(), "complaint\n".to_owned());
    assert_eq!(output, Output { code: 3, stdout, stderr });
    assert!(!world.crewline_home().exists());
}

#[test]
fn a_running_command_takes_lines_and_signals() {
    let world = World::new("/bin/true");
    let cat = world.command("cat").spawn();
    cat.write_line("hello");
    assert_eq!(cat.read_line(), "hello");
    cat.signal(Signal::INT);
    assert_eq!(cat.wait(), Output { code: 130, stdout: String::new(), stderr: String::new() });
}

#[test]
fn ignored_signals_are_reset_for_commands() {
    let world = World::new("/bin/true");
    let script = r#"trap '' INT; exec "$0" a_running_command_takes_lines_and_signals"#;
    let tests = world.command("sh").args(["-c", script]).arg(std::env::current_exe().unwrap());
    let output = tests.env("PATH", std::env::var_os("PATH").unwrap()).run().ok();
    assert!(output.stdout.contains(" 1 passed"), "{output}");
}

#[test]
fn a_terminal_keeps_its_screen_after_the_command_ends() {
    let world = World::new("/bin/true");
    let window = world.terminal(r"test -t 1 && printf '\033[31mred\033[0m\n'; exit 4");
    assert_eq!(window.wait_exit(), 4);
    assert_eq!(window.screen(), "red\n");
    assert!(window.screen_with_colour().contains("\x1b[31mred"));
}

#[test]
fn plain_tmux_reaches_only_the_server_of_the_world() {
    let world = World::new("/bin/true");
    let shell = world.shell();
    let pane = shell.pane();
    let shown = world.tmux(["display", "-pt", &pane, "#{pane_pid} #{pane_current_command}"]);
    assert_eq!(shown, format!("{} bash\n", shell.pid()));

    let socket = world.tmux(["display", "-p", "#{socket_path}"]);
    assert!(socket.starts_with(world.root().to_str().unwrap()));
    shell.submit("echo $TMUX_PANE ${PWD##*/} ${TMUX%%,*}");
    assert!(shell.wait_for(&format!("{pane} api {socket}")).starts_with("$ echo"));
    let filtered = ["-u", "TMUX_TMPDIR", "tmux", "display", "-p", "#{socket_path}"];
    assert_eq!(world.command("env").args(filtered).run().stdout, socket);
}

#[test]
fn a_world_is_cleaned_up_when_its_test_is_killed() {
    // The test runs a second copy of itself, which makes a world and waits to be killed.
    const NAME: &str = "a_world_is_cleaned_up_when_its_test_is_killed";
    let world = World::new("/bin/true");
    if std::env::var_os("VICTIM").is_some() {
        let pid = world.command("sleep").arg("600").spawn().pid();
        writeln!(std::io::stdout(), "\nworld {pid} {}", world.root().display()).unwrap();
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let victim = world.command(std::env::current_exe().unwrap()).arg(NAME).env("VICTIM", "1");
    let victim = victim.env("PATH", std::env::var_os("PATH").unwrap()).spawn();
    let line =
        eventually("its world", || victim.read_line().strip_prefix("world ").map(String::from));
    let (pid, root) = line.split_once(' ').unwrap();
    victim.kill();
    eventually("the clean-up", || !alive(pid.parse().unwrap()) && !std::fs::exists(root).unwrap());
}

#[test]
fn the_mcp_client_matches_answers_to_calls() {
    let world = World::new("/bin/true");
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/echo-server.cjs");
    let client = McpClient::start(world.command("node").arg(server));
    let first = client.begin("echo", json!({ "n": 1 }));
    assert_eq!(client.call("echo", json!({ "refuse": true })), Err(json!({ "refuse": true })));
    assert_eq!(client.finish(first), Ok(json!({ "n": 1 })));
    assert_eq!(client.try_request("nothing", json!({})).unwrap_err()["code"], -32601);
}

#[test]
fn http_reads_an_answer_given_before_the_body_was_read() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/path", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        stream.write_all(b"HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno").unwrap();
        head
    });
    let response = http("POST", &url, &[("host", "elsewhere")], &vec![0; 32 << 20]).unwrap();
    assert_eq!(response, (413, "no".to_owned()));
    let head = server.join().unwrap().join("\n").to_lowercase();
    assert!(head.contains("host: elsewhere") && head.matches("host:").count() == 1, "{head}");
}
