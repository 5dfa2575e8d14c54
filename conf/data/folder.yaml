_target_: asdsweep.data.source.Folder
root: null # a folder, or a list of folders
