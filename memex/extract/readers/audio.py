"""The tags of audio files."""

from tinytag import TinyTag

from memex.extract.facts.dates import iso_date
from memex.extract.model import Extraction, Job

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
        tags = TinyTag.get(file_obj=file)
    values = tags.as_dict()
    known = {key: values[name] for name, key in _TIKA_KEYS.items() if values.get(name)}
    lists = [value for value in known.values() if isinstance(value, list)]
    metadata = {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in known.items()}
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
    text = "\n".join(line for lines in lists for line in lines)
    return Extraction(pages=[text], metadata=metadata, fields=fields)
