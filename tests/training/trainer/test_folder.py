from studies.findings import BUILT_IN, Finding
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer.folder import RunConfig, RunFolder, read_json, write_json


def test_a_folder_carries_its_vocabulary_and_one_from_before_has_the_built_in(tmp_path):
    folder, vocabulary = RunFolder(tmp_path), BUILT_IN.with_finding(Finding("bleb", "Bleb", phrases=("bulla[e]",)))
    folder.write_recipe(RunConfig("key", TrainingMethod.SFT, "backbone", None, Settings(), vocabulary=vocabulary))
    assert folder.recipe().vocabulary == vocabulary

    older = read_json(folder.recipe_file) | {"format": 1}
    del older["vocabulary"]
    write_json(folder.recipe_file, older)
    assert folder.recipe().vocabulary == BUILT_IN
