//! Where the data sets live. Addresses, sizes and checksums come from the repositories' own APIs.

use std::io::Read;

use serde_json::Value;

use super::http::Response;
use crate::{Error, Result};

const DATAVERSE: &str = "https://dataverse.harvard.edu";
const GEOM_DOI: &str = "doi:10.7910/DVN/JNGTDF";
const FIGSHARE: &str = "https://api.figshare.com";
/// The articles of the figshare collection doi:10.6084/m9.figshare.c.978904, each with its file.
const QM9_ARTICLES: [(u32, &str); 2] = [(1057646, "dsgdb9nsd.xyz.tar.bz2"), (1057644, "uncharacterized.txt")];
const MAX_LISTING_BYTES: usize = 16 << 20;

/// A data set that can be downloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Published {
    /// GEOM's `rdkit_folder`, with both QM9 and Drugs.
    Geom,
    /// GEOM-QM9 as msgpack.
    GeomQm9Msgpack,
    /// GEOM-Drugs as msgpack.
    GeomDrugsMsgpack,
    /// The original QM9: its XYZ files, and the list of uncharacterised molecules.
    Qm9,
}

/// A file as its repository describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteFile {
    /// What it is saved as.
    pub name: String,
    /// Where it is served.
    pub url: String,
    /// Its length in bytes.
    pub size: u64,
    /// Its MD5 digest, in hexadecimal.
    pub md5: String,
}

impl Published {
    /// Asks for the set's files at its official home, or at a `server` with the same API.
    pub fn files(self, server: Option<&str>) -> Result<Vec<RemoteFile>> {
        let server = server.map(|server| server.trim_end_matches('/'));
        let geom = |name| Ok(vec![on_dataverse(server.unwrap_or(DATAVERSE), name)?]);
        match self {
            Self::Geom => geom("rdkit_folder.tar.gz"),
            Self::GeomQm9Msgpack => geom("qm9_crude.msgpack.tar.gz"),
            Self::GeomDrugsMsgpack => geom("drugs_crude.msgpack.tar.gz"),
            Self::Qm9 => {
                let server = server.unwrap_or(FIGSHARE);
                QM9_ARTICLES.iter().map(|&(article, name)| on_figshare(server, article, name)).collect()
            }
        }
    }
}

fn on_dataverse(server: &str, name: &str) -> Result<RemoteFile> {
    look_up(format!("{server}/api/datasets/:persistentId/?persistentId={GEOM_DOI}"), name, |listing| {
        let mut files =
            listing["data"]["latestVersion"]["files"].as_array()?.iter().map(|file| &file["dataFile"]);
        let file = files.find(|file| file["filename"] == name && file["checksum"]["type"] == "MD5")?;
        Some(RemoteFile {
            name: name.into(),
            url: format!("{server}/api/access/datafile/{}", file["id"].as_u64()?),
            size: file["filesize"].as_u64()?,
            md5: file["checksum"]["value"].as_str()?.into(),
        })
    })
}

fn on_figshare(server: &str, article: u32, name: &str) -> Result<RemoteFile> {
    look_up(format!("{server}/v2/articles/{article}"), name, |listing| {
        let file = listing["files"].as_array()?.iter().find(|file| file["name"] == name)?;
        Some(RemoteFile {
            name: name.into(),
            url: file["download_url"].as_str()?.into(),
            size: file["size"].as_u64()?,
            md5: file["computed_md5"].as_str()?.into(),
        })
    })
}

fn look_up(url: String, name: &str, find: impl FnOnce(&Value) -> Option<RemoteFile>) -> Result<RemoteFile> {
    let found = listing(&url).and_then(|listing| {
        let file = find(&listing).filter(|file| !file.md5.is_empty());
        file.ok_or_else(|| {
            format!("it lists no {name} with a size and an MD5 checksum; download it in a browser")
        })
    });
    found.map_err(|reason| Error::Fetch { url, reason })
}

fn listing(url: &str) -> std::result::Result<Value, String> {
    let mut body = Vec::new();
    let mut reader = Response::get(url, 0)?.body.take(MAX_LISTING_BYTES as u64 + 1);
    if reader.read_to_end(&mut body).map_err(|error| error.to_string())? > MAX_LISTING_BYTES {
        return Err(format!("the list of files is longer than {MAX_LISTING_BYTES} bytes"));
    }
    serde_json::from_slice(&body).map_err(|error| format!("the answer is not a list of files ({error})"))
}
