//! Headless agents: the real clients against scripted models, and a fake one for faults.

mod commands;
pub mod confined;
mod contract;
mod faults;
mod gemini;
mod parity;
mod recipes;
mod spawning;
mod usage;
mod watching;
mod worktrees;

use std::collections::BTreeMap;
use std::fs;

use crewline_rig::{Command, Running, Signal, World, eventually};
use serde_json::Value;

use crate::support::{Crewline, text};

/// A runner in the foreground, with `--json`.
pub struct Supervisor(pub Running);

impl Supervisor {
    #[track_caller]
    pub fn start(command: Command<'_>) -> Self {
        let supervisor = Self(command.arg("--json").spawn());
        supervisor.until("ready");
        supervisor
    }

    /// As Ctrl-C does.
    #[track_caller]
    pub fn end(self) {
        self.0.signal(Signal::INT);
        self.0.wait().ok();
    }

    /// The next event of this kind.
    #[track_caller]
    pub fn until(&self, event: &str) -> Value {
        loop {
            let line: Value = self.0.read_line().parse().unwrap();
            if line["event"] == event {
                return line;
            }
        }
    }
}

pub fn supervise<'w>(world: &'w World, client: &str) -> Command<'w> {
    world.crewline(["supervise", "--client", client, "--name", "ann"])
}

/// Asks as the owner, and gives the outcome whatever it is.
#[track_caller]
pub fn ask(world: &World, to: &str, body: &str) -> Value {
    let run = world.crewline(["talk", to, "-", "--json", "--timeout", "55"]).stdin(body).run();
    run.stdout.parse().unwrap_or_else(|_| panic!("{run}"))
}

#[track_caller]
pub fn answer(world: &World, to: &str, body: &str) -> String {
    let outcome = ask(world, to, body);
    assert_eq!(outcome["status"], "completed", "{outcome}\n{}", output_of(world, to));
    text(&outcome["response"])
}

/// Asks without waiting, and gives the question's id.
pub fn post_question(world: &World, to: &str, body: &str) -> String {
    let run = world.crewline(["talk", to, body, "--json", "--timeout", "0"]).run();
    text(&run.stdout.parse::<Value>().unwrap_or_else(|_| panic!("{run}"))["id"])
}

/// The answer to an earlier question, even if it has first ended some other way.
#[track_caller]
pub fn later_answer(world: &World, id: &str) -> String {
    eventually("the answer", || {
        let is_it = |it: &Value| it["reply_to"] == id && it["from"] != "crewline";
        world.log().into_iter().find(is_it).map(|it| text(&it["body"]))
    })
}

/// The world's whole environment, for a function of the station that runs a client with no other.
pub fn vars_of(world: &World) -> BTreeMap<String, String> {
    let printed = world.command("env").arg("-0").run().ok().stdout;
    let pairs = printed.split('\0').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

pub fn output_of(world: &World, name: &str) -> String {
    world.crewline(["check", name]).run().stdout
}

/// Each process of this world's turns, with its environment.
pub fn turn_processes(world: &World) -> Vec<(u32, String)> {
    let home = format!("\0HOME={}\0", world.home().display());
    let described = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
        let vars =
            String::from_utf8_lossy(&fs::read(entry.path().join("environ")).ok()?).into_owned();
        Some((entry.file_name().to_str()?.parse().ok()?, format!("\0{vars}")))
    });
    described.filter(|(_, vars)| vars.contains("\0CREWLINE_RUN=") && vars.contains(&home)).collect()
}

/// Puts in Codex's place an app-server that runs the shell code `turn` for each prompt.
///
/// `begin`, `say TEXT` and `finish TEXT` print what Codex does. Every request is added to `~/requests`.
pub fn fake_codex(world: &World, turn: &str) {
    let helpers = r#"reply() { echo '{"id":'"$id"',"result":'"$1"'}'; }
notify() { echo '{"method":"'"$1"'","params":{"threadId":"thread-1",'"$2"'}}'; }
begin() { reply '{}'; notify turn/started '"turn":{}'; }
say() { notify item/completed '"item":{"type":"agentMessage","text":"'"$1"'"}'; }
finish() {
    say "$1"
    notify thread/tokenUsage/updated '"tokenUsage":{"total":1,"last":{"inputTokens":100,"outputTokens":10}}'
    notify turn/completed '"turn":{"status":"completed"}'
    finished=1
}
hold() { touch ~/held; while [ ! -e ~/go ]; do sleep 0.02; done; }"#;
    let server = r#"while IFS= read -r line; do
    printf '%s\n' "$line" >> ~/requests
    id=${line#*'"id":'}; id=${id%%,*}
    case $line in
    *'"method":"turn/start"'*)
        turns=$(grep -c '"method":"turn/start"' ~/requests)
        turn < /dev/null
        [ "$finished" ] || exit 0 ;;
    *'"method":"initialized"'*) ;;
    *) reply '{"thread":{"id":"thread-1"},"activePermissionProfile":{"id":"crewline"}}' ;;
    esac
done"#;
    world.add_script("codex", &format!("{helpers}\nturn() {{\n:\n{turn}\n}}\n{server}"));
}

/// The parameters of each request of one kind that a fake has been sent.
pub fn requests(world: &World, method: &str) -> Vec<Value> {
    let kept = fs::read_to_string(world.home().join("requests")).unwrap_or_default();
    let all = kept.lines().filter_map(|line| line.parse::<Value>().ok());
    all.filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
}

pub fn prompts(world: &World) -> Vec<String> {
    requests(world, "turn/start").iter().map(|it| text(&it["input"][0]["text"])).collect()
}

/// Waits until a fake's turn has reached `hold`.
pub fn wait_until_held(world: &World) {
    eventually("a turn to be held", || fs::remove_file(world.home().join("held")).is_ok());
}

pub fn release(world: &World) {
    fs::write(world.home().join("go"), "").unwrap();
}

/// The pid that a fake writes to this file of its home.
pub fn pid_in(world: &World, file: &str) -> u32 {
    eventually(file, || fs::read_to_string(world.home().join(file)).ok()?.trim().parse().ok())
}

/// What the hub knows of how an agent is run.
pub fn runner(world: &World, name: &str) -> Value {
    let input = serde_json::json!({ "name": name, "team": "api" });
    world.post(&world.owner_token(), "get_runner", input).1
}
