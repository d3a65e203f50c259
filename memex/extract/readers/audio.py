"""The tags of audio files."""

from tinytag import TinyTag, UnsupportedFormatError

from memex.extract import tika
from memex.extract.model import Extraction, Job, collapse
from memex.text.dates import iso_date

# Longer than any lyrics: some programs keep their own data in a tag.
_MAX_TAG_CHARACTERS = 50_000
_TIKA_KEYS = {
    "title": "dc:title",
    "artist": "xmpDM:artist",
    "albumartist": "xmpDM:albumArtist",
    "album": "xmpDM:album",
    "composer": "xmpDM:composer",
    "genre": "xmpDM:genre",
    "year": "xmpDM:releaseDate",
    "comment": "xmpDM:logComment",
    "lyrics": "xmpDM:lyrics",
    "track": "xmpDM:trackNumber",
    "duration": "xmpDM:duration",
    "samplerate": "xmpDM:audioSampleRate",
}


def read(job: Job) -> Extraction:
    with open(job.path, "rb") as file:
        try:
            tags = TinyTag.get(file_obj=file)
        except UnsupportedFormatError:
            return tika.read(job)
    values = tags.as_dict()
    metadata = collapse({key: values[name] for name, key in _TIKA_KEYS.items() if values.get(name)})
    fields = {
        "authors": values.get("artist"),
        "artist": tags.artist,
        "album": tags.album,
        "genre": tags.genre,
        "track": tags.track,
        "released": tags.year,
        "duration": tags.duration and round(tags.duration, 1),
    }
    if date := iso_date(tags.year):
        fields |= {"date": date, "date_source": "metadata"}
    lines = [line for found in values.values() if isinstance(found, list) for line in found]
    lines += [f"{name} {n}" for name, n in (("disc", tags.disc), ("track", tags.track)) if n]
    text = "\n".join(dict.fromkeys(line for line in lines if len(line) <= _MAX_TAG_CHARACTERS))
    return Extraction(pages=[text], metadata=metadata, fields=fields)
