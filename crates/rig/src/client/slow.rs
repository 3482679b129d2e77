//! Hermes and OpenClaw, which are only ever run headless, and only by `scripts/test --all-clients`.

use std::net::TcpListener;

use serde_json::json;

use super::Client;
use super::config::{edit, write};
use crate::{Model, Running, World, eventually, http, installed};

impl World {
    /// Puts `hermes` on the `PATH`, and returns the model that it is configured to use.
    pub fn hermes_model(&self) -> Model {
        self.slow_model(0, |url| {
            self.link("hermes", &installed::in_clients("slow/hermes/bin/hermes"));
            let model = json!({
                "provider": "custom",
                "default": "scripted-model",
                "base_url": format!("{url}/v1"),
                "api_key": "scripted",
                "context_length": 200_000,
            });
            // The last two would reach for the network. JSON is YAML.
            let config = json!({
                "model": model,
                "security": { "tirith_enabled": false, "allow_lazy_installs": false },
            });
            write(&self.home().join(".hermes/config.yaml"), &config.to_string());
        })
    }

    /// Puts `openclaw` on the `PATH`, and returns the model that its Gateway is configured to use.
    pub fn openclaw_model(&self) -> Model {
        self.slow_model(1, |url| {
            let [node, script] = ["slow/node/bin/node", "slow/node_modules/openclaw/openclaw.mjs"].map(installed::in_clients);
            self.add_script("openclaw", &format!("exec {} {} \"$@\"", node.display(), script.display()));
            let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
            let models = json!([{ "id": "scripted-model", "name": "Scripted", "contextWindow": 200_000, "maxTokens": 8000 }]);
            edit(&self.home().join(".openclaw/openclaw.json"), |config| {
                *config = json!({
                    "gateway": {
                        "mode": "local",
                        "bind": "loopback",
                        "port": free.expect("find a free port").port(),
                        "auth": { "mode": "token", "token": "scripted-gateway-token" },
                    },
                    "models": { "providers": { "scripted": {
                        "baseUrl": format!("{url}/v1"), "apiKey": "scripted", "api": "openai-completions", "models": models,
                    } } },
                    "agents": { "defaults": {
                        "model": { "primary": "scripted/scripted-model" },
                        "workspace": self.repo(),
                        "skipBootstrap": true,
                        "heartbeat": { "every": "0m" },
                    } },
                    "plugins": { "enabled": false },
                    "discovery": { "mdns": { "mode": "off" } },
                    "update": { "checkOnStart": false },
                });
            });
        })
    }

    /// Starts OpenClaw's Gateway, whose workspace is [`World::repo`], and waits until it is ready.
    pub fn openclaw_gateway(&self) -> Running {
        self.openclaw_model();
        let mut port = 0;
        edit(&self.home().join(".openclaw/openclaw.json"), |config| {
            port = config["gateway"]["port"].as_u64().unwrap_or(0)
        });
        let gateway = self
            .command("openclaw")
            .args(["gateway", "run"])
            .env("OPENCLAW_SKIP_CHANNELS", "1")
            .spawn();
        let url = format!("http://127.0.0.1:{port}/readyz");
        eventually("the Gateway to be ready", || {
            http("GET", &url, &[], b"").is_ok_and(|it| it.0 == 200)
        });
        gateway
    }

    fn slow_model(&self, index: usize, configure: impl FnOnce(&str)) -> Model {
        let model = self.models[Client::ALL.len() + index].get_or_init(|| {
            // Both speak the API that opencode does.
            let model = Model::start(Client::Opencode, self.root().join("rig"));
            configure(&model.url());
            model
        });
        model.clone()
    }
}
