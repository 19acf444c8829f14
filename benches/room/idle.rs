//! What a room costs while nothing happens.

use std::time::Duration;

use futures_util::future::join_all;

use crate::{
    jobs::repository,
    release, report,
    server::{PROGRAM, Room, Server},
};

/// A worker renews its wait every 45 seconds, so this covers two rounds.
const WATCHED: Duration = Duration::from_secs(90);

async fn room_with_an_endpoint(program: &str) -> Room {
    let room = Room::of(program).await;
    room.run(&["notify", "add", "--command", program]);
    room
}

/// Returns the wake-ups a second of the server and its workers, and the bytes that the server wrote.
async fn watch(server: &Server<'_>) -> Option<(f64, f64)> {
    // Threads that the start needed end after ten seconds.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let (before, written) = (server.sleeps()?, server.bytes_written()?);
    tokio::time::sleep(WATCHED).await;
    let sleeps: f64 = server.sleeps()?.iter().map(|(thread, count)| count - before.get(thread).unwrap_or(&0.0)).sum();
    Some((sleeps / WATCHED.as_secs_f64(), server.bytes_written()? - written))
}

pub async fn run() {
    let root = repository(1);
    let with_project = room_with_an_endpoint(PROGRAM).await;
    with_project.run(&["project", "add", "shop", "--root", root.path().to_str().unwrap(), "--check", "true"]);
    let mut rooms = vec![("idle", room_with_an_endpoint(PROGRAM).await), ("idle, with a project", with_project)];
    if let Some(program) = release() {
        rooms.push(("idle, the other release", room_with_an_endpoint(&program).await));
    }
    let servers: Vec<_> = rooms.iter().map(|(_, room)| room.serve()).collect();
    let costs = join_all(servers.iter().map(watch)).await;
    for ((measure, _), cost) in rooms.iter().zip(costs) {
        let Some((rate, written)) = cost else { return println!("idling is measured on Linux only") };
        let figure = format!("{rate:.1} wake-ups a second, {written} bytes written");
        report(measure, &figure, "at most 10", rate <= 10.0);
    }
}
