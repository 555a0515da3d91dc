//! The settings. Their doc comments are also the descriptions in the JSON Schema.

mod file;
mod models;
mod sources;

use std::collections::{BTreeMap, HashMap};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub(crate) use models::DEFAULT_MODEL;
use models::ModelSettings;
use schemars::JsonSchema;
use serde::Deserialize;
pub(crate) use sources::Sources;

use crate::Misuse;
use crate::sandbox::SandboxSettings;

/// WorkDSH's settings. In any text, `${NAME}` stands for that environment variable.
#[derive(Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object of settings"
)]
pub struct Settings {
    /// The JSON Schema that an editor completes this file from.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The model that tasks run on.
    model: ModelSettings,
    /// More models, to switch to by name. One with no `provider` and no `baseUrl` is at the same place as `model`.
    models: BTreeMap<String, ModelSettings>,
    /// The workspace to use when neither `--workspace` nor an editor names one.
    pub workspace: Option<PathBuf>,
    /// How many model requests a turn may make before it stops and reports.
    pub max_rounds: NonZeroU32,
    /// The seconds after which a command is ended.
    pub command_timeout: NonZeroU64,
    /// What commands may do without asking.
    pub(crate) sandbox: SandboxSettings,
    /// How finished turns become a wiki and skills.
    pub forge: forge::Settings,
    /// MCP servers whose tools the agent may use, by name.
    pub mcp_servers: BTreeMap<String, agent::mcp::ServerConfig>,

    /// What the user should know, such as that the project's settings are not trusted.
    #[serde(skip)]
    pub notices: Vec<String>,
    /// The models that name an unset variable. That is an error only once they are used.
    #[serde(skip)]
    unusable: HashMap<String, Misuse>,
    #[serde(skip)]
    user_file: PathBuf,
    /// Kept, so that their connections are.
    #[serde(skip)]
    clients: Mutex<HashMap<String, Arc<model::Model>>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            _schema: None,
            model: ModelSettings::default(),
            models: BTreeMap::new(),
            workspace: None,
            max_rounds: NonZeroU32::new(25).unwrap(),
            command_timeout: NonZeroU64::new(60).unwrap(),
            mcp_servers: BTreeMap::new(),
            sandbox: SandboxSettings::default(),
            forge: forge::Settings::default(),
            notices: Vec::new(),
            unusable: HashMap::new(),
            user_file: PathBuf::new(),
            clients: Mutex::default(),
        }
    }
}

impl Settings {
    /// The JSON Schema of the settings file.
    pub fn schema() -> serde_json::Value {
        schemars::generate::SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Self>()
            .into()
    }
}
