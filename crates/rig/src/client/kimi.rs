//! Kimi Code with no account.

use crate::{World, installed};

pub(crate) fn configure(world: &World, model_url: &str) {
    world.link_script("kimi", &installed::pinned(".bin/kimi"));
    world.set_env("KIMI_MODEL_BASE_URL", format!("{model_url}/v1"));
    world.set_env("KIMI_MODEL_API_KEY", "scripted");
    world.set_env("KIMI_MODEL_NAME", "scripted-model");
    world.set_env("KIMI_MODEL_PROVIDER_TYPE", "openai");
}
