//! The options of mpirun and of launchers like it.

use std::collections::BTreeSet;

use super::names;
use super::request::amount;
use super::script::is_program;
use super::words::Word;

/// The word after the first of these options.
fn after<'a>(arguments: &'a [Word<'a>], options: &[&str]) -> Option<&'a Word<'a>> {
    arguments.windows(2).find(|pair| options.contains(&&*pair[0].text)).map(|pair| &pair[1])
}

/// The world size, if the options decide it and not the scheduler. `None` inside is unknown.
pub(super) fn ranks(launcher: &str, arguments: &[Word<'_>]) -> Option<Option<u32>> {
    const BY_NODE: [&str; 6] = ["-ppn", "--ppn", "-npernode", "--npernode", "-perhost", "-N"];
    // The program's own options start at its name.
    let own = &arguments[..arguments.iter().take_while(|word| !is_program(&word.text)).count()];
    let has_parts = arguments.iter().any(|word| word.text == ":");
    match after(own, &["-np", "-n", "--np"]) {
        _ if has_parts || launcher == "jsrun" => Some(None),
        Some(count) if ["$SLURM_NTASKS", "${SLURM_NTASKS}"].contains(&&*count.text) => None,
        Some(count) => Some(amount(&count.text)),
        None => own
            .iter()
            .any(|word| BY_NODE.contains(&&*word.text) || word.text.contains("ppr:"))
            .then_some(None),
    }
}

/// Open MPI's `--mca NAME VALUE`, as the variables that the ranks get.
pub(super) fn mca_parameters<'a>(arguments: &'a [Word<'a>]) -> Vec<(String, &'a Word<'a>)> {
    let is_parameter =
        |it: &&[Word<'_>]| ["--mca", "-mca"].contains(&&*it[0].text) && names::is_valid(&it[1].text);
    arguments.windows(3).filter(is_parameter).map(|it| (format!("OMPI_MCA_{}", it[1].text), &it[2])).collect()
}

/// The distinct hosts of `-H a:8,b:8`, if they are written out.
pub(super) fn hosts<'a>(arguments: &'a [Word<'a>]) -> Option<BTreeSet<&'a str>> {
    let list =
        after(arguments, &["-H", "-host", "--host", "-hosts"]).filter(|list| list.expansions.is_empty())?;
    Some(list.text.split(',').filter_map(|host| host.split(':').next()).collect())
}
