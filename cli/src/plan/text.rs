//! A plan for a terminal, and the phrases that its graph shares.

use rankfold_reducer::layout::Layout;
use rankfold_reducer::metrics::Grouping;
use rankfold_reducer::plan::{Plan, PlannedOperator, Station, Teams, Travel};
use rankfold_report::rank_set::RankSet;
use rankfold_report::text::{Page, count, counted};
use rankfold_settings::Settings;

const MOST_KINDS_OF_TEAM: usize = 64;
const MEMBERS_WIDTH: usize = 24;

pub fn show(plan: &Plan, layout: &Layout, settings: &Settings) -> String {
    let mut page = Page::default();
    page.line(format!(
        "{} on {}, {}; fan-in {}, at most {}",
        counted(plan.ranks.into(), "rank"),
        counted(layout.nodes.len() as u64, "node"),
        counted(layout.programs.len() as u64, "program"),
        settings.fan_in,
        counted(settings.clusters.into(), "cluster"),
    ));

    page.heading(&format!(
        "Network: {}. Bytes are for one link in one window.",
        counted(plan.levels.len() as u64, "level")
    ));
    let kinds =
        plan.levels.iter().enumerate().rev().flat_map(|(level, kinds)| kinds.iter().map(move |one| (level, one)));
    let rows: Vec<_> = kinds.map(|(level, teams)| team_row(level, teams)).collect();
    let headings =
        ["level", "teams", "size", "ranks", "up", "down", "gathered", "operations", "<first team", "<finishes"];
    page.table("  ", &headings, rows.into_iter(), MOST_KINDS_OF_TEAM);

    let (operators, rounds) = (counted(plan.operators.len() as u64, "operator"), counted(plan.rounds as u64, "round"));
    page.heading(&format!("Dataflow: {operators} in {rounds}"));
    let row = |(number, operator): (usize, &PlannedOperator)| {
        vec![format!("#{number}"), operator.round.to_string(), place(plan, operator), travel(operator), title(operator)]
    };
    let rows = plan.operators.iter().enumerate().map(row);
    page.table("  ", &["", "round", "<place", "<travels", "<operator"], rows, usize::MAX);
    page.finish()
}

fn team_row(level: usize, teams: &Teams) -> Vec<String> {
    let shape = &teams.shape;
    let bytes = [shape.up_bytes, shape.down_bytes, shape.gathered_bytes].map(|bytes| bytes as u32);
    let numbers =
        [level as u32, teams.count, shape.size, shape.ranks].into_iter().chain(bytes).chain([shape.operations]);
    numbers.map(|number| count(number.into())).chain([members(teams), finishes(teams)]).collect()
}

pub fn members(teams: &Teams) -> String {
    let mut ranks = RankSet::default();
    teams.members.iter().for_each(|rank| ranks.insert(rank.0));
    ranks.brief(MEMBERS_WIDTH)
}

pub fn finishes(teams: &Teams) -> String {
    teams.shape.finishes.iter().map(|grouping| grouping.name()).collect::<Vec<_>>().join(", ")
}

pub fn title(operator: &PlannedOperator) -> String {
    match &operator.names[..] {
        [] => operator.text.clone(),
        names => format!("{} = {}", names.join(", "), operator.text),
    }
}

pub fn place(plan: &Plan, operator: &PlannedOperator) -> String {
    let levels = |first: usize, last: usize| match last - first {
        0 => format!("level {first}"),
        _ => format!("levels {first}-{last}"),
    };
    let finishing = |grouping: Grouping| plan.finishing_levels(grouping).map_or((0, 0), |levels| levels.into_inner());
    let station = |station: &Station| match *station {
        Station::EveryRank => "every rank".to_owned(),
        Station::Teams(grouping) => format!("teams, {}", levels(0, finishing(grouping).1)),
        Station::Leader(grouping) => {
            let (first, last) = finishing(grouping);
            format!("{} leader, {}", grouping.name(), levels(first, last))
        }
        Station::Root => "root".to_owned(),
    };
    operator.stations.iter().map(station).collect::<Vec<_>>().join(" and ")
}

pub fn travel(operator: &PlannedOperator) -> String {
    let way = |way: &Travel| match way {
        Travel::Up(bytes) => format!("up, {} B", count(*bytes as u64)),
        Travel::Multicast => "down, 8 B".to_owned(),
        Travel::Gathered => "gathered, 8 B".to_owned(),
    };
    operator.travel.iter().map(way).collect::<Vec<_>>().join("; ")
}
