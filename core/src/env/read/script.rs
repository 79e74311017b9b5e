//! Job scripts: what they set and what they launch. Nothing in them is run or expanded.

use rustc_hash::FxHashMap;

use super::collector::Collector;
use super::launch::Kind;
use super::request::Request;
use super::spawner::{self, Spawner};
use super::words::Word;
use super::{Line, directives, names, offset, shell};
use crate::env::gpu_mask::{CUDA, HIP, ROCR};
use crate::env::scheduler::Scheduler;
use crate::env::variables::Certainty;

pub(super) const SHAPE: &str = "a job script";
const LAUNCHERS: [&str; 8] =
    ["srun", "mpirun", "mpiexec", "mpiexec.hydra", "jsrun", "aprun", "horovodrun", "flux"];
const OTHER_PROGRAMS: [&str; 9] =
    ["python", "python3", "bash", "docker", "podman", "singularity", "apptainer", "sbatch", "vllm"];
/// What a launcher runs when it only does a chore on every node.
const CHORES: [&str; 10] =
    ["hostname", "nvidia-smi", "echo", "mkdir", "cp", "rm", "rsync", "tar", "ls", "date"];
const INDEXES: [&str; 3] = ["SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID"];
/// Variables that must differ among tasks, and that a spawner sets or ignores.
const RANKS: [&str; 3] = ["RANK", "LOCAL_RANK", "NODE_RANK"];

/// What a script says beyond its variables.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub scheduler: Option<Scheduler>,
    /// The node count, and the directive that asks for it.
    pub nodes: Option<(u32, String)>,
    pub request: Request,
    pub launcher: Option<&'static str>,
    pub spawner: Option<&'static str>,
    /// `#SBATCH` lines that Slurm will not read.
    pub ignored_directives: Vec<IgnoredDirective>,
    /// A variable that the batch shell expands into an `srun` line as every node's rank, with the line.
    pub early_rank: Option<(&'static str, u32)>,
    /// Variables that the launch inherits with the batch shell's own index: name, index and line.
    pub early_exports: Vec<(&'static str, &'static str, u32)>,
    /// The workers of the torchrun that srun starts in each task, with the line.
    pub workers: Option<(u32, u32)>,
    /// No launch joins processes of several nodes, as in a sweep.
    pub is_solitary: bool,
    pub(super) has_command: bool,
    /// How many `if`, `case`, loop and function bodies are open.
    depth: u32,
    /// Variables whose values the batch shell took from one of Slurm's indexes.
    carriers: FxHashMap<String, Carried>,
}

#[derive(Clone, Copy, Debug)]
pub struct IgnoredDirective {
    pub line: u32,
    pub reason: &'static str,
}

#[derive(Clone, Copy, Debug)]
struct Carried {
    index: &'static str,
    line: u32,
    /// The value holds the option too, as in `LAUNCHER="torchrun --node_rank $SLURM_PROCID"`.
    with_option: bool,
    is_surely_exported: bool,
}

pub(super) fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Whether a word names a program that starts a job's processes.
pub(super) fn is_program(word: &str) -> bool {
    word.starts_with("./")
        || spawner::NAMES.iter().chain(&LAUNCHERS).chain(&OTHER_PROGRAMS).any(|name| *name == file_name(word))
}

/// The line at which a script starts, if the section holds one.
pub(super) fn start(section: &str) -> Option<&str> {
    memchr::memchr_iter(b'#', section.as_bytes()).find_map(|at| {
        let starts_line =
            section[..at].trim_end_matches([' ', '\t']).bytes().next_back().is_none_or(|byte| byte == b'\n');
        let line = Some(&section[at..]).filter(|_| starts_line).map(super::first_line)?;
        let is_shebang =
            line.starts_with("#!") && line.split([' ', '/']).any(|word| word.trim().ends_with("sh"));
        (is_shebang || directives::scheduler_of(line).is_some()).then_some(line)
    })
}

pub(super) fn read(line: &Line<'_>, collector: &mut Collector<'_>) -> Option<usize> {
    if !collector.is_in_script(line.text) {
        return None;
    }
    if is_output(line.text) {
        collector.end_script();
        return None;
    }
    collector.mark_as_excerpt();
    if line.text.starts_with("#!") {
        collector.script().has_command = false;
    }
    if line.text.starts_with('#') {
        directives::read(line, collector);
        return Some(0);
    }
    collector.script().has_command = true;
    let Some(statement) = shell::statement(line.onward, collector) else { return Some(0) };
    for command in &statement.commands {
        read_command(command, collector);
    }
    let here_document = statement.commands.iter().flat_map(|command| here_document_end(command)).next();
    let end = here_document.map(|end| {
        let last = line.onward[statement.length..].lines().find(|line| line.trim() == end);
        last.map_or(line.onward.len(), |last| offset(last, line.onward) + last.len())
    });
    Some(end.unwrap_or(statement.length))
}

/// Whether a line shows that the script is over: a rule, as in LSF's job report, a prompt, or a job's id.
fn is_output(line: &str) -> bool {
    let is_rule = line.len() >= 10 && line.bytes().all(|byte| b"-=".contains(&byte));
    let has_job_id = names::assignment(line).is_some_and(|(name, id)| {
        ["SLURM_JOB_ID", "SLURM_JOBID", "LSB_JOBID", "PBS_JOBID"].contains(&name)
            && id.starts_with(char::is_numeric)
    });
    let before_prompt = line.split_once("$ ").map(|(before, _)| before);
    is_rule
        || has_job_id
        || before_prompt.is_some_and(|before| {
            before.is_empty() || (before.contains('@') && !before.contains(['=', '"', '\'', '#']))
        })
}

/// The word that ends the text of `<<END`, which is another program's input.
fn here_document_end<'a>(command: &'a [Word<'a>]) -> Option<&'a str> {
    let at =
        command.iter().position(|word| word.written.starts_with("<<") && !word.written.starts_with("<<<"))?;
    let attached = command[at].text.trim_start_matches(['<', '-']);
    let end = if attached.is_empty() { &command.get(at + 1)?.text } else { attached };
    // A script that submits its own text is still worth reading.
    Some(end).filter(|end| names::is_valid(end) && !["sbatch", "bsub", "qsub"].contains(&&*command[0].text))
}

fn read_command(command: &[Word<'_>], collector: &mut Collector<'_>) {
    let line = collector.line_of(command[0].written);
    let script = collector.script();
    let opens = |word: &Word<'_>| word.written == "{";
    match command[0].written {
        "if" | "case" | "for" | "while" | "until" => script.depth += 1,
        "fi" | "esac" | "done" | "}" => script.depth = script.depth.saturating_sub(1),
        _ => script.depth += u32::from(command.iter().any(opens)),
    }
    let is_conditional = script.depth > 0 || command[0].is_conditional;
    let call = shell::from_program(command);
    let program = call.first().map_or("", |program| file_name(&program.text));
    if !["echo", "module", "pip", "conda", "source", "cd"].contains(&program) {
        let mut words = command.iter().flat_map(|word| word.text.split([' ', '=', '\n'])).map(file_name);
        script.spawner = script
            .spawner
            .or_else(|| words.find_map(|word| spawner::NAMES.into_iter().find(|name| *name == word)));
    }
    for name in shell::unset_names(command) {
        collector.script().carriers.remove(name);
        if is_conditional { collector.doubt(name) } else { collector.unset(name) }
    }
    if !shell::sets_for_good(command) {
        return read_call(command, line, collector);
    }
    for assignment in shell::assignments(command) {
        let script = collector.script();
        let is_surely_exported = assignment.is_exported && !is_conditional;
        let carried = script.node_index_in(std::slice::from_ref(assignment.word), line);
        script.carriers.remove(assignment.name);
        script
            .carriers
            .extend(carried.map(|it| (assignment.name.to_owned(), Carried { is_surely_exported, ..it })));
        let mut found = assignment.found(SHAPE);
        if is_conditional {
            found.certainty = Certainty::Unknown;
        }
        let is_secret = crate::env::secrets::by_name(found.name, found.value).is_some();
        if assignment.is_exported || names::is_conventional(found.name) || is_secret {
            collector.assign(found);
        }
    }
}

/// A command that runs a program. What it sets counts only if it is the job's launch.
fn read_call(command: &[Word<'_>], line: u32, collector: &mut Collector<'_>) {
    let (call, assignments) = (shell::from_program(command), shell::assignments(command));
    let Some((program, arguments)) = call.split_first() else { return };
    if assignments.is_empty() && !is_program(&program.text) {
        return;
    }
    let launcher = LAUNCHERS.into_iter().find(|name| *name == file_name(&program.text));
    let is_srun = launcher == Some("srun");
    let options = if is_srun { directives::srun_options(arguments) } else { &[] };
    let spawner = Spawner::of(call);
    let kind = kind(launcher, arguments, spawner.as_ref());
    let is_nested = collector.script().depth > 0;

    let mut own: Vec<_> = assignments.iter().map(|assignment| assignment.found(SHAPE)).collect();
    if kind == Kind::Launcher {
        own.extend(spawner.as_ref().and_then(Spawner::master_address));
        own.extend(directives::of_step(options).filter(|_| !is_nested));
    }
    own.iter_mut().filter(|_| is_nested).for_each(|found| found.certainty = Certainty::Unknown);
    let own = own.iter().filter_map(|found| collector.entry(found)).collect();
    // A loop or a function may run after the lines below it.
    let is_launch = collector.launch.offer(kind, own, kind >= Kind::Part && !is_nested);
    if is_srun {
        collector.take_directive(SHAPE);
    }

    let script = collector.script();
    let carried = script.node_index_in(call, line).filter(|carried| is_srun && carried.with_option);
    script.early_rank = script.early_rank.or(carried.map(|carried| (carried.index, carried.line)));
    script.launcher = if is_launch { launcher.or(script.launcher) } else { script.launcher.or(launcher) };
    if !is_launch {
        return;
    }
    script.is_solitary = kind == Kind::Step || spawner.as_ref().is_some_and(Spawner::is_standalone);
    let has_literal_tasks =
        [("--ntasks", "-n"), ("--ntasks-per-node", "")].into_iter().all(|(long, short)| {
            directives::value(options, long, short).is_none_or(|(_, word)| word.expansions.is_empty())
        });
    let is_whole_step = is_srun && kind == Kind::Launcher && !is_nested;
    let workers = spawner.as_ref().and_then(Spawner::workers).filter(|_| is_whole_step && has_literal_tasks);
    script.workers = workers.map(|workers| (workers, line));
    let inherited = |name: &'static str| {
        let carried = match assignments.iter().rfind(|assignment| assignment.name == name) {
            Some(own) => script.node_index_in(std::slice::from_ref(own.word), line),
            None => script.carriers.get(name).copied().filter(|carried| carried.is_surely_exported),
        }?;
        // Each task's own shell may set it again.
        let may_be_reset = arguments[options.len()..]
            .iter()
            .any(|word| word.text.contains(&format!("{name}=")) || word.text.ends_with(".sh"));
        (is_whole_step && !may_be_reset).then_some((name, carried.index, carried.line))
    };
    let ranks = RANKS.into_iter().filter(|_| script.spawner.is_none());
    script.early_exports = ranks.chain([CUDA, ROCR, HIP]).filter_map(inherited).collect();
}

fn kind(launcher: Option<&str>, arguments: &[Word<'_>], spawner: Option<&Spawner<'_>>) -> Kind {
    let Some(launcher) = launcher else { return if spawner.is_some() { Kind::Part } else { Kind::Program } };
    let is_srun = launcher == "srun";
    let options = if is_srun { directives::srun_options(arguments) } else { arguments };
    let is_one = |long, short| directives::value(options, long, short).is_some_and(|(count, _)| count == "1");
    let is_on_one_node = if is_srun {
        is_one("--nodes", "-N") || is_one("--ntasks", "-n")
    } else {
        let count = arguments.windows(2).find(|pair| ["-np", "-n"].contains(&&*pair[0].text));
        count.is_some_and(|pair| pair[1].text == "1") && arguments.iter().all(|word| word.text != ":")
    };
    if arguments.get(options.len()).is_some_and(|program| CHORES.contains(&file_name(&program.text))) {
        Kind::Program
    } else if is_srun && directives::value(options, "--nodelist", "-w").is_some() {
        Kind::Part
    } else if !is_on_one_node {
        Kind::Launcher
    } else if spawner.is_some_and(Spawner::spans_nodes) {
        Kind::Part
    } else {
        Kind::Step
    }
}

impl Script {
    /// A node index that the shell expands in these words, directly or through another variable.
    fn node_index_in(&self, words: &[Word<'_>], line: u32) -> Option<Carried> {
        let is_option = |before: &str| {
            let before = before.trim_end_matches([' ', '=', '"', '\'']);
            ["--node_rank", "--node-rank", "--machine_rank", "--machine-rank"]
                .iter()
                .any(|name| before.ends_with(name))
        };
        // A dynamic rendezvous assigns ranks itself.
        if words.iter().any(|word| word.text.contains("c10d")) {
            return None;
        }
        let previous = std::iter::once("").chain(words.iter().map(|word| &*word.text));
        let expansions = words.iter().zip(previous).flat_map(|(word, previous)| {
            word.expansions.iter().filter_map(move |&at| {
                let (name, _) = names::leading(word.text[at..].strip_prefix('$')?.trim_start_matches('{'))?;
                let direct = INDEXES.into_iter().find(|index| *index == name);
                let direct = direct.map(|index| Carried {
                    index,
                    line,
                    with_option: false,
                    is_surely_exported: false,
                });
                let carried = direct.or_else(|| self.carriers.get(name).copied())?;
                let follows_option = is_option(if at == 0 { previous } else { &word.text[..at] });
                Some(Carried { with_option: carried.with_option || follows_option, ..carried })
            })
        });
        expansions.max_by_key(|carried| carried.with_option)
    }
}
