//! `workdsh.model`.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;

#[derive(Deserialize)]
struct Arguments {
    name: Option<String>,
}

pub async fn model(call: Call) -> Result<Value> {
    let name = call.text().or(call.arguments::<Arguments>()?.name);
    let session = call.session.clone();
    let models = call.project.background(move |project| {
        if let Some(name) = name {
            project.switch_model(session.as_ref(), &name)?;
        }
        project.models(session.as_ref())
    });
    let models = models.await?;
    if call.is_plain() {
        let names = models.iter().map(|it| {
            format!("{} ({}{})", it.name, it.model, if it.current { ", in use" } else { "" })
        });
        call.tell(&format!("Models: {}", names.collect::<Vec<_>>().join(", ")));
    }
    Ok(json!({"models": models}))
}
