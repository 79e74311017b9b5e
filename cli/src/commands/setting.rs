//! `rankplan setting`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Setting {}

impl Setting {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`setting` is not built yet"))
    }
}
