//! The page's logic, without a browser.

use base64::Engine;

use super::*;

const SECRET: &str = "hf_abcdefghijklmnopqrstuvwxyz012345";

fn with(fields: &[(Field, &str)]) -> Workspace {
    let mut workspace = Workspace::example();
    fields.iter().for_each(|&(field, text)| workspace.put(field, text));
    workspace
}

fn rankfile(workspace: &Workspace) -> String {
    let plan = workspace.plan(&workspace.cluster()).unwrap();
    String::from_utf8(workspace.output(&plan).unwrap().to_bytes().unwrap()).unwrap()
}

#[test]
fn an_error_belongs_to_its_field() {
    for (field, text) in [
        (Field::Node, "sumit"),
        (Field::Hosts, "n[3-1]"),
        (Field::Ranks, "six"),
        (Field::RanksPerNode, "0"),
        (Field::CoresPerRank, "43"),
        (Field::Reserve, "999"),
        (Field::HostCount, "3"),
        (Field::Rankfile, "hello"),
    ] {
        let workspace = with(&[(field, text)]);
        let error = workspace.plan(&workspace.cluster()).unwrap_err();
        assert_eq!(Field::at_fault(&error), Some(field), "{error}");
    }
}

#[test]
fn every_sample_goes_to_its_view() {
    for (sample, field, view) in [
        (Sample::Rankfile, Field::Rankfile, "plan"),
        (Sample::Environment, Field::Environment, "environment"),
        (Sample::Devices, Field::Devices, "transports"),
        (Sample::NodePaste, Field::Node, "node"),
        (Sample::Probes, Field::Node, "node"),
    ] {
        let mut workspace = Workspace::example();
        let understood = workspace.try_sample(sample).unwrap();
        assert!(understood.contains("Read ") && workspace.get(field).lines().count() > 2, "{understood}");
        assert_eq!(workspace.get(Field::View), view);
    }
    assert!(Workspace::example().take("Dear support, my job hangs.").is_err());
}

#[test]
fn a_paste_stays_in_its_control_unless_it_is_another_kind() {
    let dump = include_str!("samples/environment.txt");
    assert!(
        Workspace::suits(Some(Field::Environment), dump) && Workspace::suits(Some(Field::Hosts), "n[1-4]")
    );
    assert!(!Workspace::suits(Some(Field::Hosts), dump) && !Workspace::suits(Some(Field::Devices), dump));
}

#[test]
fn secrets_reach_neither_storage_nor_links() {
    let dump = format!("LSB_MCPU_HOSTS=a 42 b 42\nHF_TOKEN={SECRET}\nDB_PASSWORD=swordfish\n");
    let program = format!("./train --token {SECRET}");
    let workspace = with(&[
        (Field::Environment, &dump),
        (Field::Allocation, &dump),
        (Field::HostSource, "allocation"),
        (Field::Program, &program),
    ]);
    let mut opened = Workspace::default();
    opened.open_link(&workspace.to_link().unwrap()).unwrap();
    for text in [workspace.to_saved(), format!("{opened:?}")] {
        assert!(!text.contains(SECRET) && !text.contains("swordfish"), "{text}");
    }
    assert_eq!(
        (opened.get(Field::Allocation), opened.get(Field::Environment)),
        ("LSB_MCPU_HOSTS=a 42 b 42\n", "")
    );
}

#[test]
fn a_link_carries_a_pasted_node_as_its_model() {
    let workspace = with(&[(Field::Node, include_str!("samples/node.txt")), (Field::RanksPerNode, "8")]);
    let mut opened = with(&[(Field::Smt, "1"), (Field::Environment, "A=b")]);
    opened.take(&format!("file:///rankplan.html#{}", workspace.to_link().unwrap())).unwrap();
    assert_eq!((rankfile(&opened), opened.get(Field::Environment)), (rankfile(&workspace), "A=b"));
}

#[test]
fn damaged_and_oversized_links_are_refused() {
    let link = Workspace::example().to_link().unwrap();
    let bomb = miniz_oxide::deflate::compress_to_vec_zlib(&vec![b' '; 5 << 20], 1);
    let bomb = format!("v1.{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bomb));
    for (link, cause) in
        [(&link[..link.len() - 8], "damaged"), ("v2.AAAA", "unknown version"), (&bomb, "limit of 4 MiB")]
    {
        assert!(Workspace::example().open_link(link).unwrap_err().message().contains(cause), "{cause}");
    }
}

#[test]
fn giving_cores_turns_the_plan_into_a_rankfile() {
    let mut workspace = with(&[(Field::Click, "select"), (Field::Receiver, "1"), (Field::Smt, "2")]);
    workspace.click_core(&"24-27".parse().unwrap()).unwrap();
    workspace.click_gpu("5").unwrap();
    workspace.give_selection(&workspace.plan(&workspace.cluster()).unwrap()).unwrap();
    assert!(rankfile(&workspace).contains("rank: 7: { hostname: a01n02; cpu: {12-27} ; gpu: {5} ; mem: * }"));
    assert_eq!(workspace.command_line(), "rankplan check rankfile.txt --node summit --smt 2 --format erf");
}

#[test]
fn the_command_line_quotes_what_was_typed() {
    let workspace =
        with(&[(Field::CoresPerRank, " 3 "), (Field::Format, "slurm"), (Field::Program, "./a '$(b)'")]);
    assert_eq!(
        workspace.command_line(),
        "rankplan plan --node summit --hosts 'a01n[01-02]' -c 3 --format slurm -- ./a '$(b)'"
    );
}

#[test]
fn an_excerpt_knows_the_seat_of_each_line() {
    let workspace = with(&[(Field::Hosts, "n[1-5000]")]);
    let plan = workspace.plan(&workspace.cluster()).unwrap();
    let lines = workspace.output(&plan).unwrap().excerpt(7008, 3);
    assert_eq!(lines.iter().map(|(_, seat)| *seat).collect::<Vec<_>>(), [Some(5), None, Some(0)]);
    assert!(lines[2].0.starts_with("rank: 6006: { hostname: n1002;"));
}

#[test]
fn the_shape_form_keeps_what_is_half_typed() {
    let mut workspace = Workspace::example();
    workspace.set_shape_value("reserved", "0-1,");
    workspace.set_shape_value("l3", "8");
    workspace.set_shape_value("gpus", "");
    assert_eq!(workspace.get(Field::Node), "sockets=2,cores=32,threads=2,siblings=offset,l3=8,reserved=0-1,");
    assert_eq!(workspace.shape_value("reserved"), "0-1,");
}
