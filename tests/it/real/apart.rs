//! One client asks another, with the hub in a separate process or on PostgreSQL.

use crewline_rig::{Gate, Postgres, eventually, say};
use serde_json::json;

use super::asking::exchange;
use super::{Client, for_each_client, installed};
use crate::postgres::{OWNER, Replica};
use crate::station::station_of;
use crate::support::*;

for_each_client!(
    clients_talk_with_separate_station_and_hub,
    answer_crosses_replicas_and_survives_postgresql_outage,
);

fn clients_talk_with_separate_station_and_hub(asked: Client) {
    let (hub, world) = (world(), installed());
    start_daemon(hub.crewline(["daemon"]));
    let _station = station_of(&hub, &world);

    exchange(&world, asked);

    let record = hub.json(["log", "--team", "api"]);
    assert_eq!(each(&record["messages"], "from"), [asked.other().name(), asked.name()]);
    assert!(!world.crewline_home().join("data.db").exists());
}

fn answer_crosses_replicas_and_survives_postgresql_outage(client: Client) {
    let postgres = Postgres::start();
    let database = postgres.url(&postgres.new_database());
    let [near, far] = [installed(), world()].map(|world| Replica::start(world, &database));
    let (window, is_down) = (client.open(&near.world), Gate::new());
    client.model(&near.world).when("Which port?", [say("Port 8080.").after(&is_down)]);

    let ask = json!({ "team": "api", "to": client.name(), "body": "Which port?", "timeout_s": 0 });
    let id = text(&far.call(OWNER, "talk", ask)["id"]);
    is_down.wait_reached();
    near.world.wait_for_receipt(&id, "read");
    postgres.kill();
    is_down.open();
    window.wait_for("Port 8080.");
    window.wait_idle();
    eventually("the station to have tried", || near.has_logged("a report was not recorded"));
    postgres.start_again();

    let outcome = far.call(OWNER, "talk", json!({ "id": id, "timeout_s": 50 }));
    assert_eq!((&outcome["response"], &outcome["implicit"]), (&json!("Port 8080."), &json!(true)));
    assert_eq!(client.model(&near.world).count(), 1);
}
