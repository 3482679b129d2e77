//! Telling several windows apart.

use serde_json::json;

use super::{Client, for_each_client, installed};
use crate::support::Crewline;

for_each_client!(windows_are_distinguishable_and_show_their_names);

fn windows_are_distinguishable_and_show_their_names(client: Client) {
    let (world, second_name) = (installed(), format!("{}-2", client.name()));
    let (first, fix) = (client.open(&world), world.worktree("fix"));
    let second = client.window(&world).cwd(&fix).open();
    world.wait_for_state(&second_name, "idle");
    for (window, task) in [(&first, "write the docs"), (&second, "mend the login")] {
        window.submit(task);
        client.model(&world).wait_for(task);
        window.wait_idle();
    }

    let row = |name| ["cwd", "branch", "last_asked"].map(|field| world.agent(name)[field].clone());
    assert_eq!(row(client.name()), [json!(world.repo()), json!("main"), json!("write the docs")]);
    assert_eq!(row(&second_name), [json!(fix), json!("fix"), json!("mend the login")]);
    if client == Client::Claude {
        first.wait_for("this window is claude in the team api");
        second.wait_for("this window is claude-2 in the team api");
        assert!(
            world.claude_model().requests().iter().all(|it| !it.text().contains("this window is"))
        );
    }
    second.submit("!crewline this");
    second.wait_for(&format!("You are {second_name} in the team api."));
}
