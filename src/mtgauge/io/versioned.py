"""Reading stored files: the check of their format version, and validation of their JSON."""

from mtgauge.errors import InputError


def check_format_version(name: object, version: object, supported_version: int) -> None:
    """Raise `InputError` unless the stored file `name` has the format version that this release reads."""
    if str(version) != str(supported_version):
        raise InputError(
            f"{name} has format version {version}, but this release of mtgauge reads version {supported_version}."
        )


def decode_versioned_json[T](
    data: bytes | str, name: object, schema: type[T], *, description: str, version: int, version_key: str = "version"
) -> T:
    """Decode the JSON object of a stored file. The version is checked first, since another one has another schema.

    Args:
        data: The JSON text.
        name: The file, for messages.
        schema: A msgspec struct, whose `rename` keeps the stored keys apart from the field names.
        description: What the file should be, as "a weights file from 'mtgauge train bivert'".
        version: The format version that this release reads.
        version_key: The key that holds the version.

    Raises:
        InputError: The file has another version, or does not match `schema`.
    """
    import msgspec

    try:
        document = msgspec.json.decode(data, type=dict)
        if version_key not in document:
            raise msgspec.ValidationError(f"Object missing required field `{version_key}`")
        check_format_version(name, document[version_key], version)
        return msgspec.convert(document, schema)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name} is damaged or is not {description}: {error}.") from error
