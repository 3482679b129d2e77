//! Headless agents: the real clients against scripted models, and a fake one for faults.

mod acp;
mod approvals;
mod commands;
pub mod confined;
mod contract;
mod faults;
mod gemini;
mod hidden_home;
mod parity;
mod recipes;
mod spawning;
mod usage;
mod watching;
mod workers;
mod worktrees;

use std::collections::BTreeMap;
use std::fs;

use crewline_rig::{Command, Running, Signal, World, eventually};
use serde_json::Value;

use crate::support::{Crewline, items, text};

/// Declares each test for each of the named constants. Those after a `;` are run only by
/// `scripts/test --all-clients`.
macro_rules! for_clients {
    ($($name:ident: [$($test:ident $client:ident),* $(; $($slow_test:ident $slow:ident),*)?];)*) => {$(
        mod $name {
            $(
                #[test]
                fn $test() {
                    super::$name(&super::$client);
                }
            )*
            $($(
                #[test]
                #[ignore = "run by scripts/test --all-clients"]
                fn $slow_test() {
                    super::$name(&super::$slow);
                }
            )*)?
        }
    )*};
}
pub(crate) use for_clients;

/// A runner in the foreground, with `--json`.
pub struct Supervisor(pub Running);

impl Supervisor {
    #[track_caller]
    pub fn start(command: Command<'_>) -> Self {
        let supervisor = Self(command.arg("--json").spawn());
        supervisor.until("ready");
        supervisor
    }

    /// Stops the supervisor as Ctrl-C would.
    #[track_caller]
    pub fn end(self) {
        self.0.signal(Signal::INT);
        self.0.wait().ok();
    }

    /// Waits for the next event of this kind and returns it.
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

/// Asks as the owner, and returns the outcome even if it is a failure.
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

/// Asks without waiting, and returns the question's id.
pub fn post_question(world: &World, to: &str, body: &str) -> String {
    let run = world.crewline(["talk", to, body, "--json", "--timeout", "0"]).run();
    text(&run.stdout.parse::<Value>().unwrap_or_else(|_| panic!("{run}"))["id"])
}

/// Waits for the answer to an earlier question, even if the question first ended without one.
#[track_caller]
pub fn later_answer(world: &World, id: &str) -> String {
    eventually("the answer", || {
        let is_answer = |it: &Value| it["reply_to"] == id && it["from"] != "crewline";
        world.log().into_iter().find(is_answer).map(|it| text(&it["body"]))
    })
}

/// Returns the world's environment, for station functions that run a client with only the variables
/// they are given.
pub fn vars_of(world: &World) -> BTreeMap<String, String> {
    let printed = world.command("env").arg("-0").run().ok().stdout;
    let pairs = printed.split('\0').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

pub fn output_of(world: &World, name: &str) -> String {
    world.crewline(["check", name]).run().stdout
}

/// Returns the pid and environment of each process in this world's turns.
pub fn turn_processes(world: &World) -> Vec<(u32, String)> {
    let home = format!("\0HOME={}\0", world.home().display());
    let described = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
        let vars =
            String::from_utf8_lossy(&fs::read(entry.path().join("environ")).ok()?).into_owned();
        Some((entry.file_name().to_str()?.parse().ok()?, format!("\0{vars}")))
    });
    described.filter(|(_, vars)| vars.contains("\0CREWLINE_RUN=") && vars.contains(&home)).collect()
}

/// Replaces Codex with a fake app-server that runs the shell code `turn` for each prompt.
///
/// In `turn`, `begin`, `say TEXT` and `finish TEXT` print the events that Codex would, and
/// `ask COMMAND` succeeds if the command is approved. Every request is appended to `~/requests`.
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
ask() {
    echo '{"id":"ask","method":"item/commandExecution/requestApproval","params":{"command":"'"$1"'"}}'
    IFS= read -r answer <&3
    case $answer in *accept*) ;; *) return 1 ;; esac
}
hold() { touch ~/held; while [ ! -e ~/go ]; do sleep 0.02; done; }"#;
    let server = r#"while IFS= read -r line; do
    printf '%s\n' "$line" >> ~/requests
    id=${line#*'"id":'}; id=${id%%,*}
    case $line in
    *'"method":"turn/start"'*)
        turns=$(grep -c '"method":"turn/start"' ~/requests)
        turn 3<&0 < /dev/null
        [ "$finished" ] || exit 0 ;;
    *'"method":"initialized"'*) ;;
    *) reply '{"thread":{"id":"thread-1"},"activePermissionProfile":{"id":"crewline"}}' ;;
    esac
done"#;
    world.add_script("codex", &format!("{helpers}\nturn() {{\n:\n{turn}\n}}\n{server}"));
}

/// Returns the parameters of each `method` request that the fake client received.
pub fn requests(world: &World, method: &str) -> Vec<Value> {
    let kept = fs::read_to_string(world.home().join("requests")).unwrap_or_default();
    let all = kept.lines().filter_map(|line| line.parse::<Value>().ok());
    all.filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
}

pub fn prompts(world: &World) -> Vec<String> {
    requests(world, "turn/start").iter().map(|it| text(&it["input"][0]["text"])).collect()
}

/// Waits until the fake client's turn has reached `hold`.
pub fn wait_until_held(world: &World) {
    eventually("a turn to be held", || fs::remove_file(world.home().join("held")).is_ok());
}

pub fn release(world: &World) {
    fs::write(world.home().join("go"), "").unwrap();
}

/// Waits for the fake client to write a pid to `file` in its home, and returns the pid.
pub fn pid_in(world: &World, file: &str) -> u32 {
    eventually(file, || fs::read_to_string(world.home().join(file)).ok()?.trim().parse().ok())
}

/// Waits until exactly one request holds up a turn, and returns it.
#[track_caller]
pub fn waiting_approval(world: &World) -> Value {
    eventually("a request for approval", || {
        let mut listed = items(&world.json(["approve"])["approvals"]).to_vec();
        listed.retain(|it| it["status"] == "waiting");
        listed.pop().filter(|_| listed.is_empty())
    })
}

/// Returns the hub's record of an agent's runner.
pub fn runner(world: &World, name: &str) -> Value {
    let input = serde_json::json!({ "name": name, "team": "api" });
    world.post(&world.owner_token(), "get_runner", input).1
}
