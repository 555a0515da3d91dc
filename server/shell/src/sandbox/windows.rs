//! Windows has no sandbox, so none of these types has a value and every command asks.

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::Settings;

pub(crate) enum Sandbox {}

pub(crate) enum Watch {}

pub enum Tampering {}

impl Sandbox {
    pub fn build(_: &Settings) -> Result<Self> {
        bail!("WorkDSH has none for Windows; it has one in WSL 2")
    }

    pub fn describe(&self) -> &'static str {
        match *self {}
    }

    pub fn is_whole(&self) -> bool {
        match *self {}
    }

    pub fn obstacle(&self, _: &str, _: &str, _: bool) -> Option<&'static str> {
        match *self {}
    }

    pub fn watch(self: Arc<Self>, _: bool) -> Watch {
        match *self {}
    }
}

impl Watch {
    pub fn finish(self, _: bool) -> Option<Tampering> {
        match self {}
    }
}

impl Tampering {
    pub fn paths(&self) -> Vec<&std::path::Path> {
        match *self {}
    }

    pub fn allow(self) -> Result<()> {
        match self {}
    }
}
