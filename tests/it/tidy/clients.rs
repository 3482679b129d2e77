//! The table of clients in the manual is generated from the registry.

use crewline_station::client::Client;
use crewline_station::client::headless::approvals::Approvals;
use crewline_station::clients;

const HEADER: &str = "| Client | Name | Tested on | `install` | A window is woken by | Headless | Approvals | Transcripts |\n\
    |---|---|---|---|---|---|---|---|\n";

fn row(client: &Client) -> String {
    let yes_if = |is_so| if is_so { "yes" } else { "" };
    let (profile, adapter) = (&client.profile, client.headless.as_ref());
    let own_routes =
        profile.routes.iter().map(|route| match profile.opt_in_routes.contains(route) {
            true => format!("`{route}` (opt-in)"),
            false => format!("`{route}`"),
        });
    let routes =
        Vec::from_iter(own_routes.chain(client.windows.as_ref().map(|_| "`tmux-poke`".into())));
    let headless = adapter.map(|it| match it.always_writes {
        None => "read-only or `--write`",
        Some(_) if it.driver.is_sandboxed() => "`--write`, in Crewline's sandbox",
        Some(_) => "`--write`",
    });
    let cells = [
        profile.title,
        &format!("`{}`", profile.label),
        client.tested_version.unwrap_or("never run"),
        yes_if(client.setup.is_some()),
        &routes.join(", "),
        headless.unwrap_or_default(),
        yes_if(adapter.is_some_and(|it| it.approvals != Approvals::Unsupported)),
        yes_if(client.transcript.is_some()),
    ];
    format!("| {} |\n", cells.join(" | "))
}

#[test]
fn the_table_of_clients_is_current() {
    let page = super::read("docs/reference/clients.md");
    let (before, rest) = page.split_once("| Client | Name |").unwrap();
    let rows: String = clients::all().map(row).collect();
    let after = rest.split_once("\n\n").unwrap().1;
    crewline_rig::assert_generated(
        "docs/reference/clients.md",
        &format!("{before}{HEADER}{rows}\n{after}"),
    );
}

#[test]
fn each_tested_version_is_a_pinned_one() {
    let pins = ["package.json", "slow/package.json", "slow/requirements.txt"]
        .map(|it| super::read(&format!("tests/clients/{it}")))
        .concat();
    for client in clients::all() {
        assert_eq!(client.tested_version.is_none(), client.is_unverified, "{}", client.profile.id);
        let is_pinned = |version| {
            pins.contains(&format!("\"{version}\"")) || pins.contains(&format!("=={version}\n"))
        };
        assert!(client.tested_version.is_none_or(is_pinned), "{}", client.profile.id);
    }
}
