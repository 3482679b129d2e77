//! An agent's conversation stays separate from the user's, and can be resumed even if the client's
//! one-shot mode created it.

use crewline_rig::eventually;

use super::*;
use crate::headless::{Supervisor, answer, runner, supervise};
use crate::real::{Client, for_each_client};
use crate::support::{assert_has, world};

for_each_client!([claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode, pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    resumes_one_shot_conversation_without_becoming_users_latest);

fn resumes_one_shot_conversation_without_becoming_users_latest(client: Client) {
    let (world, name) = (world(), client.name());
    let model = client.model(&world);
    let window = client.window(&world).open();
    model.when("users-question", [say("users-answer")]);
    window.submit("users-question");
    window.wait_for("users-answer");
    eventually("the saved conversation", || {
        world.command("grep").args(["-rq", "users-answer"]).arg(world.home()).run().code == 0
    });
    window.kill();

    let (flags, id_field): (&[&str], _) = match client {
        Client::Claude => (&["--output-format=json"], "session_id"),
        Client::Codex => (&["--json"], "thread_id"),
        Client::Gemini | Client::Qwen => (&["--output-format=stream-json"], "session_id"),
        Client::Opencode | Client::Kilo => (&["--format=json"], "sessionID"),
        Client::Pi => (&["--mode", "json"], "id"),
        Client::Copilot => (&["--output-format=json"], "sessionId"),
    };
    let printed = run_alone(&world, name).args(flags).stdin("earlier-question").run().ok().stdout;
    let earlier = printed
        .lines()
        .find_map(|line| line.parse::<Value>().ok()?[id_field].as_str().map(str::to_owned))
        .unwrap();
    let supervisor = Supervisor::start(supervise(&world, name));
    let database = rusqlite::Connection::open(world.crewline_home().join("data.db")).unwrap();
    database.execute("UPDATE runners SET conversation = ?", [&earlier]).unwrap();
    answer(&world, "ann", "later-question");
    assert_has(model.wait_for("later-question").text(), "earlier-question");
    assert_eq!(runner(&world, "ann")["conversation"], earlier);
    supervisor.end();
    world.crewline(["talk", name, "stand-ins-question", "--timeout", "55"]).run().ok();

    let latest = match client {
        Client::Codex => "--no-daemon resume --last",
        Client::Gemini => "--resume",
        _ => "--continue",
    };
    // The user's own window may still hold its thread on Codex's daemon.
    if client == Client::Codex {
        world.command("codex").args(["app-server", "daemon", "stop"]).run().ok();
    }
    world.terminal(&format!("{name} {latest}")).wait_for("users-question");
}
