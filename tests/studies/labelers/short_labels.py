"""The notation of sentences.txt and kinds.txt."""

SHORT_NAMES = {
    "pleural_effusion": "effusion",
    "lung_opacity": "opacity",
    "lung_lesion": "lesion",
    "support_devices": "devices",
    "enlarged_cardiomediastinum": "mediastinum",
}


def in_short(found):
    stated = {"?" * (found.labels[each.finding] == "uncertain") + each.slug for each in found.subtypes}
    words = " ".join([*stated, *(f"-{finding}" for finding, label in found.labels.items() if label == "absent")])
    for finding, short in SHORT_NAMES.items():
        words = words.replace(finding, short)
    return set(words.split())
