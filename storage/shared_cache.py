"""Apart from disk_cache.py, which the trainer uses without Django."""

from django.conf import settings

from storage.disk_cache import DiskCache


def shared_cache() -> DiskCache:
    return DiskCache(settings.CACHE_FOLDER, settings.CACHE_BYTES)
