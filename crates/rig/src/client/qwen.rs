//! Qwen Code with no account and no downloads.

use serde_json::json;

use super::ASK_FIRST;
use super::config::edit;
use crate::{World, installed};

pub(crate) fn configure(world: &World, model_url: &str) {
    world.link_script("qwen", &installed::pinned(".bin/qwen"));
    edit(&world.home().join(".qwen/settings.json"), |settings| {
        *settings = json!({
            "security": { "auth": { "selectedType": "openai", "apiKey": "scripted", "baseUrl": format!("{model_url}/v1") } },
            // A script may repeat itself, and a gate may hold a request for over a minute.
            "model": { "name": "scripted-model", "skipLoopDetection": true, "generationConfig": { "timeout": 600_000 } },
            // Its default mode asks the model about each tool call.
            "tools": { "approvalMode": "default", "useRipgrep": false },
            "permissions": { "allow": ["Bash"], "ask": [format!("Bash({ASK_FIRST}*)")] },
            // These would make requests of their own, or reach for the network.
            "memory": { "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false },
            "ui": { "enableFollowupSuggestions": false },
            "general": { "enableAutoUpdate": false },
            "privacy": { "usageStatisticsEnabled": false },
        });
    });
}
