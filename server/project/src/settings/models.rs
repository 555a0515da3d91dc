//! From the settings of a model to a client for it.

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use model::{Endpoint, Model, PROVIDERS, Provider};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use url::Url;

use crate::{Misuse, Settings};

/// What `model` is called among `models`.
pub const DEFAULT_MODEL: &str = "default";
/// A shorter key is a placeholder, such as "x" or "ollama". Hiding it would garble ordinary text.
const MIN_KEY_LENGTH: usize = 8;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object such as {\"provider\": \"ollama\", \"name\": \"qwen3\"}"
)]
pub struct ModelSettings {
    /// Whose defaults and quirks apply. For any other compatible server, use `openai` with a `baseUrl`.
    #[serde(deserialize_with = "provider")]
    #[schemars(with = "String", extend("enum" = PROVIDERS.iter().map(|provider| provider.name).collect::<Vec<_>>()), skip_serializing)]
    provider: Option<&'static Provider>,
    /// By default, the provider's usual environment variable.
    api_key: Option<String>,
    /// The address that `/chat/completions` is added to.
    #[serde(deserialize_with = "base_url")]
    #[schemars(with = "String", skip_serializing)]
    base_url: Option<Url>,
    /// The provider's name for the model.
    name: Option<String>,
    /// In tokens. By default the provider's, or 128000.
    context_window: Option<NonZeroUsize>,
    /// The seconds without progress after which a request is sent again. By default 300.
    stall_timeout: Option<NonZeroU64>,
    /// How often a failed request is sent again. By default 5.
    max_retries: Option<u32>,
    /// More fields for the body of each request, such as `temperature` or `reasoning_effort`.
    extra: Map<String, Value>,
}

fn provider<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'static Provider>, D::Error> {
    let name = String::deserialize(deserializer)?;
    Provider::find(name.trim()).map(Some).ok_or_else(|| {
        let known: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
        D::Error::custom(format!(
            "`{name}` is none of {}. For any other compatible server, use openai with a baseUrl",
            known.join(", ")
        ))
    })
}

fn base_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Some)
        .ok_or_else(|| D::Error::custom("expected an address that starts with http:// or https://"))
}

impl ModelSettings {
    fn provider(&self) -> &'static Provider {
        self.provider.or(Provider::find("deepseek")).expect("DeepSeek is a provider")
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().or(self.provider().default_model).unwrap_or_default()
    }

    fn key(&self) -> Option<String> {
        let key =
            self.api_key.clone().or_else(|| std::env::var(self.provider().key_variable?).ok())?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    /// An entry that names no place of its own is another model at the main one's.
    fn beside(mut self, main: &Self) -> Self {
        if self.provider.is_none() && self.base_url.is_none() {
            (self.provider, self.base_url) = (main.provider, main.base_url.clone());
            self.api_key = self.api_key.or_else(|| main.api_key.clone());
            self.name = self.name.or_else(|| main.name.clone());
        }
        self
    }
}

impl Settings {
    /// The client for a model of the settings: by default, `model`.
    pub fn model(&self, name: Option<&str>) -> Result<Arc<Model>> {
        let (name, settings) = self.find_model(name)?;
        let mut clients = self.clients.lock().unwrap();
        if let Some(client) = clients.get(&name) {
            return Ok(client.clone());
        }
        let client = Arc::new(Model::new(self.endpoint(&name, settings)?));
        clients.insert(name, client.clone());
        Ok(client)
    }

    /// Every key that the user has for a model, in use or not.
    pub fn keys(&self) -> Vec<String> {
        let usual =
            PROVIDERS.iter().filter_map(|provider| std::env::var(provider.key_variable?).ok());
        let keys = self.model_settings().filter_map(|(_, model)| model.key()).chain(usual);
        let mut keys: Vec<_> = keys
            .map(|key| key.trim().to_owned())
            .filter(|key| key.len() >= MIN_KEY_LENGTH)
            .collect();
        keys.sort();
        keys.dedup();
        keys
    }

    pub(crate) fn model_settings(&self) -> impl Iterator<Item = (String, ModelSettings)> {
        let others = self
            .models
            .iter()
            .map(|(name, model)| (name.clone(), model.clone().beside(&self.model)));
        std::iter::once((DEFAULT_MODEL.to_owned(), self.model.clone())).chain(others)
    }

    /// By its name in the settings, or else by the provider's name for it.
    pub(crate) fn find_model(&self, wanted: Option<&str>) -> Result<(String, ModelSettings)> {
        let wanted = wanted.unwrap_or(DEFAULT_MODEL);
        let by_name = self.model_settings().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        by_name
            .or_else(|| self.model_settings().find(|(_, model)| model.name() == wanted))
            .ok_or_else(|| {
                let names: Vec<_> = self.model_settings().map(|(name, _)| name).collect();
                let file = self.user_file.display();
                Misuse(format!(
                    "There is no model `{wanted}`. Use {}, or add it to `models` in {file}.",
                    names.join(", ")
                ))
                .into()
            })
    }

    fn endpoint(&self, name: &str, settings: ModelSettings) -> Result<Endpoint> {
        let (provider, key, file) = (settings.provider(), settings.key(), self.user_file.display());
        let inherits = self
            .models
            .get(name)
            .is_some_and(|own| own.provider.is_none() && own.base_url.is_none());
        if let Some(unset) =
            self.unusable.get(name).or(self.unusable.get(DEFAULT_MODEL).filter(|_| inherits))
        {
            bail!(unset.clone());
        }
        if let (None, None, Some(variable)) = (&key, &settings.base_url, provider.key_variable) {
            bail!(Misuse(format!(
                "No model is set up: there is no API key for {}. Set {variable}, or name another model in {file}, such as \
                 {{\"model\": {{\"provider\": \"ollama\", \"name\": \"qwen3\"}}}}. Then `workdsh doctor` checks it.",
                provider.name
            )));
        }
        if settings.name().is_empty() {
            bail!(Misuse(format!(
                "The model `{name}` in {file} has no `name`. Add the name that {} knows it by.",
                provider.name
            )));
        }
        Ok(Endpoint {
            provider,
            name: settings.name().into(),
            base_url: settings.base_url.map_or_else(|| provider.base_url.parse(), Ok)?,
            api_key: key.map(Into::into),
            context_window: settings.context_window.map(NonZeroUsize::get),
            stall_timeout: Duration::from_secs(settings.stall_timeout.map_or(300, NonZeroU64::get)),
            max_retries: settings.max_retries.unwrap_or(5),
            extra: settings.extra,
        })
    }
}
