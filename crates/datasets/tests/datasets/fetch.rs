//! Downloads, from a server of the test's own on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;
use ssd_datasets::{Error, Progress, Published, RemoteFile};

use crate::fixtures::Scratch;

/// A test vector of RFC 1321.
const CONTENT: &str = "abcdefghijklmnopqrstuvwxyz";
const MD5: &str = "c3fcd3d76192e4007dfb496cca67e13b";

/// With a proxy set, a request would leave loopback. Then the test runs in a process that has none.
fn ran_without_proxy() -> bool {
    const PROXIES: [&str; 6] =
        ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
    if PROXIES.iter().all(|name| std::env::var_os(name).is_none()) {
        return false;
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    PROXIES.iter().fold(&mut again, |command, name| command.env_remove(name));
    assert!(again.args(["--exact", std::thread::current().name().unwrap()]).status().unwrap().success());
    true
}

/// Gives the answers in turn, with `HERE` for its own address. Returns that, and each request's path and range.
fn serve(answers: Vec<String>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (format!("http://{}", listener.local_addr().unwrap()), channel());
    let here = address.clone();
    std::thread::spawn(move || {
        for (answer, stream) in answers.iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let range = head.iter().find_map(|line| line.strip_prefix("range:")).unwrap_or_default();
            sender.send(format!("{}{range}", head[0].split(' ').nth(1).unwrap())).ok();
            stream.write_all(answer.replace("HERE", &here).as_bytes()).unwrap();
        }
    });
    (address, requests)
}

fn status(line: &str) -> String {
    format!("HTTP/1.1 {line}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
}

fn ok(body: impl std::fmt::Display) -> String {
    format!("HTTP/1.1 200 OK\r\n\r\n{body}")
}

/// Promises everything from `start`, and breaks off at `end`.
fn part(start: usize, end: usize) -> String {
    let headers = format!("Content-Range: bytes {start}-25/26\r\nContent-Length: {}", CONTENT.len() - start);
    format!("HTTP/1.1 206 Partial Content\r\n{headers}\r\n\r\n{}", &CONTENT[start..end])
}

fn file_at(address: &str) -> RemoteFile {
    RemoteFile { name: "data".into(), url: format!("{address}/data"), size: 26, md5: MD5.into() }
}

#[test]
fn geom_is_looked_up_and_resumed_through_redirects() {
    if ran_without_proxy() {
        return;
    }
    let entry = |id, name| json!({"dataFile": {"id": id, "filename": name, "filesize": 26, "checksum": {"type": "MD5", "value": MD5}}});
    let listing =
        json!({"data": {"latestVersion": {"files": [entry(1, "README"), entry(2, "rdkit_folder.tar.gz")]}}});
    let redirect = status("303 See Other\r\nLocation: HERE/store");
    let permanent = status("308 Permanent Redirect\r\nLocation: /store");
    let (address, requests) =
        serve(vec![ok(listing), redirect, ok(&CONTENT[..10]), permanent, part(10, 20), part(20, 26)]);
    let (scratch, mut seen) = (Scratch::new(), Vec::new());
    let [file] = &Published::Geom.files(Some(&address)).unwrap()[..] else { panic!("expected one file") };
    let path = file.fetch(&scratch.path("new"), |progress| seen.push(progress)).unwrap();
    assert_eq!(path, scratch.path("new/rdkit_folder.tar.gz"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), CONTENT);
    assert_eq!(seen[seen.len() - 2..], [Progress::Received(26), Progress::Checked(26)]);
    let expected = [
        "/api/datasets/:persistentId/?persistentId=doi:10.7910/DVN/JNGTDF",
        "/api/access/datafile/2",
        "/store",
        "/api/access/datafile/2 bytes=10-",
        "/store bytes=10-",
        "/api/access/datafile/2 bytes=20-",
    ];
    assert_eq!(requests.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn qm9_is_looked_up_and_needs_a_checksum() {
    if ran_without_proxy() {
        return;
    }
    let article = |name, md5| {
        ok(json!({"files": [{"name": name, "size": 26, "computed_md5": md5, "download_url": "HERE/data"}]}))
    };
    let (archive, list) = ("dsgdb9nsd.xyz.tar.bz2", "uncharacterized.txt");
    let (address, _) =
        serve(vec![article(archive, MD5), article(list, MD5), article(archive, ""), ok("<html>")]);
    let files = || Published::Qm9.files(Some(&address));
    assert_eq!(
        files().unwrap(),
        [archive, list].map(|name| RemoteFile { name: name.into(), ..file_at(&address) })
    );
    assert!(files().unwrap_err().to_string().contains("MD5 checksum"));
    assert!(files().unwrap_err().to_string().contains("not a list of files"));
}

#[test]
fn an_error_quotes_the_server() {
    if ran_without_proxy() {
        return;
    }
    let (address, _) = serve(vec!["HTTP/1.1 403 Forbidden\r\n\r\nAccept the terms\n of use first.".into()]);
    let message = Published::Geom.files(Some(&address)).unwrap_err().to_string();
    assert!(message.ends_with("403 Forbidden: Accept the terms of use first."), "{message}");
}

#[test]
fn a_failed_download_is_kept_and_a_server_that_cannot_resume_starts_it_over() {
    if ran_without_proxy() {
        return;
    }
    let answers =
        vec![ok(&CONTENT[..5]), part(3, 26), status("503 Busy"), status("404 Not Found"), ok(CONTENT)];
    let (scratch, (address, requests)) = (Scratch::new(), serve(answers));
    let fetch = || file_at(&address).fetch(scratch.0.path(), drop);
    let message = fetch().unwrap_err().to_string();
    assert!(message.contains("404 Not Found") && message.contains("from byte 5"), "{message}");
    assert!(!scratch.path("data").exists());
    assert_eq!(std::fs::read_to_string(fetch().unwrap()).unwrap(), CONTENT);
    assert_eq!(requests.try_iter().last().unwrap(), "/data bytes=5-");
}

#[test]
fn only_a_file_with_the_right_checksum_gets_or_keeps_the_name() {
    if ran_without_proxy() {
        return;
    }
    let wrong = CONTENT.to_uppercase();
    let (scratch, (address, requests)) = (Scratch::new(), serve(vec![ok(&wrong), ok(CONTENT)]));
    let fetch = || file_at(&address).fetch(scratch.0.path(), drop);
    assert!(fetch().unwrap_err().to_string().contains("fails its MD5"));
    assert_eq!(scratch.0.path().read_dir().unwrap().count(), 0);

    let path = scratch.write("data", CONTENT);
    assert_eq!(fetch().unwrap(), path);
    scratch.write("data", &wrong);
    assert!(matches!(fetch(), Err(Error::WouldOverwrite { .. })));
    assert_eq!((std::fs::read_to_string(path).unwrap(), requests.try_iter().count()), (wrong, 1));
}
