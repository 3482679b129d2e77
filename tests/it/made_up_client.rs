//! A client that is defined only in this test, to show that a new client needs no change to the
//! hub.
//!
//! The daemon is this test program, run again inside the world with the client registered. The
//! commands use the ordinary binary, which does not know the client.

use std::sync::Arc;

use async_trait::async_trait;
use crewline_hub::{Clock, Database, Hub, OwnerToken};
use crewline_protocol::ops::{ClientAccount, Status};
use crewline_protocol::{ClientProfile, Result};
use crewline_rig::eventually;
use crewline_station::client::headless::Binding;
use crewline_station::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput,
};
use crewline_station::client::headless::approvals::Approvals;
use crewline_station::client::headless::turn_log::text;
use crewline_station::client::{Client, WindowRules, WindowTracker, plain};
use crewline_station::clients;
use crewline_station::home::Home;
use crewline_station::link::wire::Context;
use crewline_station::seats::Seats;
use crewline_station::seats::seat::Seat;
use crewline_station::serve::{Options, Station};
use crewline_station::sys::process::{Process, Vars};
use serde_json::json;
use tokio::net::UnixListener;

use crate::headless::answer;
use crate::support::{Crewline, items, world};

static QUILL: Client = Client {
    windows: Some(WindowRules::new(
        |seats| Arc::new(QuillWindows(seats)),
        |name, _| name == "quill",
        |info, _| info.name == "quill",
    )),
    headless: Some(Adapter {
        always_writes: None,
        can_confine: false,
        runs_elsewhere: false,
        project_files: &[],
        approvals: Approvals::Unsupported,
        driver: &QuillDriver,
    }),
    ..Client::new(ClientProfile { label: "quill", ..ClientProfile::new("quill-cli", "Quill") })
};

/// The client's script. As a window, it sends one message and stays open. Headless, it reports
/// whether its prompt contains "wombat".
const QUILL_PROGRAM: &str = r#"
if [ "$1" = turn ]; then echo "{\"said\": \"Found $(grep -c -m 1 wombat).\"}"; exit; fi
crewline send human Hello && cat"#;

struct QuillWindows(Arc<Seats>);

#[async_trait]
impl WindowTracker for QuillWindows {
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        plain::join(&self.0, QUILL.profile.id, process, None, "Quill is not woken", context).await
    }
}

struct QuillDriver;

#[async_trait]
impl Driver for QuillDriver {
    fn account_vars(&self, _: &Binding, _: &Vars) -> Vec<String> {
        Vec::new()
    }

    async fn account(&self, _: &LaunchContext) -> Result<ClientAccount> {
        Ok(ClientAccount::default())
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let mut connection = context.start(&Command::of(["turn"]))?;
        connection.write(turn.prompt.clone().into());
        connection.close_input();
        let result = connection.next().await?;
        let mut log = context.log();
        log.said(text(&result["said"]));
        log.has_succeeded = true;
        Ok(())
    }

    async fn check(&self, _: &LaunchContext, _: &TurnInput) -> Result<()> {
        Ok(())
    }
}

async fn run_daemon(home: Home) -> Result<()> {
    clients::register(&[&QUILL]);
    home.create()?;
    let mut token = OwnerToken { text: crewline_hub::new_token()?, is_chosen: true };
    let hub = Hub::open(&Database::Sqlite(home.database()), &mut token, Clock::default()).await?;
    let version = env!("CARGO_PKG_VERSION").into();
    let station = Station::start(Options {
        home: home.clone(),
        link: Arc::new(hub.clone()),
        configure: Box::new(move |config| hub.configure(config)),
        status: Status { running: true, version, ..Status::default() },
        program: env!("CARGO_BIN_EXE_crewline").into(),
        automatic: false,
        pairing: None,
        on_event: Arc::new(|_, _, _| {}),
        is_dry_run: false,
    })
    .await?;
    let socket = UnixListener::bind(home.socket()).unwrap();
    station.serve(async || Ok(socket.accept().await?.0)).await;
    Ok(())
}

#[test]
fn joins_is_listed_and_runs_a_turn() {
    const DAEMON_HOME_VAR: &str = "QUILL_DAEMON_HOME";
    if let Some(home) = std::env::var_os(DAEMON_HOME_VAR) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        return runtime.block_on(run_daemon(Home::locate(Some(home.into())).unwrap())).unwrap();
    }
    let world = world();
    world.add_script("quill", QUILL_PROGRAM);
    let this_test = world.command(std::env::current_exe().unwrap());
    let this_test = this_test.args(["--exact", "made_up_client::joins_is_listed_and_runs_a_turn"]);
    let _daemon = this_test.env(DAEMON_HOME_VAR, world.crewline_home()).spawn();
    eventually("the daemon", || world.crewline_home().join("daemon.sock").exists());

    let window = world.command("quill").spawn();
    window.read_line();
    world.json(["spawn", "Quill_CLI"]);

    assert_eq!(answer(&world, "quill-worker", "Is there a wombat?"), "Found 1.");
    let listed = world.json(["list"]);
    let listed = items(&listed["agents"]).iter().map(|it| json!([it["name"], it["client"]]));
    assert_eq!(
        json!(Vec::from_iter(listed)),
        json!([["quill", "quill-cli"], ["quill-worker", "quill-cli"]])
    );
}
